"""What a form's field is, and how its value is written as text and read back."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel, TypeAdapter

from mindpane.presentation.json_values import strict_json
from mindpane_store import InvalidValueError
from mindpane_store.files.record_file import field_type
from mindpane_store.text.parsing.records import checked, typed_value
from mindpane_store.text.unicode import as_text

# lines: a list, one item a line. pairs: a map of strings, `name = value` on each line.
# map: the same with JSON values. long: several lines of text. choice: one of `choices`.
FieldKind = Literal[
    "text", "secret", "long", "number", "flag", "choice", "lines", "pairs", "map", "json"
]


Check = Callable[[Any], object]
_KINDS: dict[Any, FieldKind] = {
    str: "text",
    bool: "flag",
    int: "number",
    float: "number",
    list: "lines",
    dict: "map",
    Literal: "choice",
}
_TYPES = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": 'a list, as in ["one", "two"]',
    "object": 'names with values, as in {"name": "value"}',
}
_LIMITS = {
    ("minimum", "ge"): "at least {:,}",
    ("exclusiveMinimum", "gt"): "more than {:,}",
    ("maximum", "le"): "at most {:,}",
}


class FormField(NamedTuple):
    """A form's field. `check` runs in a thread, and raises a `StoreError` for a bad value."""

    key: str
    label: str
    kind: FieldKind = "text"
    help: str = ""
    choices: tuple[str, ...] = ()
    check: Check = lambda value: None

    def text_of(self, value: Any) -> str:
        if self.kind == "flag":
            return "on" if value else "off"
        if self.kind == "json":
            return json.dumps(value, indent=2, ensure_ascii=False)
        if self.kind == "lines":
            return "\n".join(map(as_text, value or ()))
        if self.kind in ("pairs", "map"):
            return "\n".join(f"{k} = {self._item_text(v)}" for k, v in (value or {}).items())
        return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)

    def value_of(self, text: str) -> Any:
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        if self.kind == "flag":
            return text == "on"
        if self.kind == "json":
            return strict_json(text)
        if self.kind == "lines":
            return lines
        if self.kind in ("pairs", "map"):
            return dict(map(self._pair, lines))
        return typed_value(text.strip()) if self.kind == "number" else text

    def _item_text(self, value: Any) -> str:
        as_typed = isinstance(value, str) and value == value.strip() and "\n" not in value
        if self.kind == "pairs" or (as_typed and typed_value(value) == value):
            return as_text(value)
        return json.dumps(value, ensure_ascii=False)

    def _pair(self, line: str) -> tuple[str, Any]:
        name, equals, value = line.partition("=" if "=" in line else ":")
        if not equals or not name.strip():
            raise InvalidValueError("a line has no name", "Write each as name = value.")
        return name.strip(), typed_value(value.strip()) if self.kind == "map" else value.strip()


def required(what: str, then: Check = lambda value: None) -> Check:
    def check(text: str) -> None:
        if not text.strip():
            raise InvalidValueError(f"takes {what}, and cannot be empty")
        then(text)

    return check


def of_type(annotation: Any) -> Check:
    def check(value: Any) -> None:
        try:
            checked(annotation, value, "")
        except InvalidValueError as error:
            takes = _in_words(TypeAdapter(annotation).json_schema())
            raise InvalidValueError(f"takes {takes}" if takes else error.cause[2:]) from None

    return check


def _in_words(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(map(str, schema["enum"]))
    if schema.get("minLength"):
        return "some text, and cannot be empty"
    # Pydantic keeps its own name for a limit that follows a validator.
    limits = [
        words.format(int(limit) if limit == int(limit) else limit)
        for names, words in _LIMITS.items()
        for limit in (schema[name] for name in names if name in schema)
    ]
    return ", ".join([_TYPES[schema["type"]], *limits]) if schema.get("type") in _TYPES else ""


def typed_field(key: str, label: str, annotation: Any, help: str) -> FormField:
    """Return the field that suits a type, with its check. An unusual type is typed as JSON."""
    bare = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    kind = _KINDS.get(get_origin(bare) or bare, "json")
    choices = get_args(bare) if kind == "choice" else ()
    return FormField(key, label, kind, help, choices, of_type(annotation))


def fields_of(model: type[BaseModel], *keys: str) -> list[FormField]:
    """Return fields for these dotted keys, labelled by each one's title and description."""
    fields = []
    for key in keys:
        *parents, name = key.split(".")
        holder = field_type(model, ".".join(parents))[1] if parents else model
        info, annotation = holder.model_fields[name], field_type(model, key)[1]
        label = info.title or name.replace("_", " ").capitalize()
        fields.append(typed_field(key, label, annotation, info.description or ""))
    return fields


def value_at(values: Mapping[str, Any], key: str) -> Any:
    """Return `values[key]`, or the value that a dotted key leads to."""
    if key in values:
        return values[key]
    head, _, rest = key.partition(".")
    return value_at(values[head], rest) if isinstance(values.get(head), Mapping) else None
