"""The base class of typed records, which read JSON tolerantly and are never saved themselves.

Saves change the raw JSON, so that unknown keys and their order survive.
"""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from mindpane_store.errors import InvalidValueError
from mindpane_store.text.keys import folded, key_in
from mindpane_store.text.parsing.dates import parse_time
from mindpane_store.text.parsing.json_parse import DECODER
from mindpane_store.text.parsing.shapes import ShapeError


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\s*\d+,\d{3}\s*", value):
        raise ValueError(f"the comma in {value!r} could mark thousands or decimals; leave it out")
    return value.strip().replace(",", ".") if value.count(",") == 1 else value.strip()


def _strings(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return without_nulls(value)


def without_nulls(value: object) -> object:
    """Remove the nulls from a list or a map."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [item for item in value if item is not None] if isinstance(value, list) else value


def _trimmed(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _keyword(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Time = Annotated[datetime | None, BeforeValidator(parse_time)]
Count = Annotated[int, BeforeValidator(_number)]
Number = Annotated[float, BeforeValidator(_number)]
Flag = Annotated[bool, BeforeValidator(_trimmed)]
Strings = Annotated[list[str], BeforeValidator(_strings)]
ANY_CASE = BeforeValidator(_keyword)


class Record(BaseModel):
    """Keys match in any case or style, and null means that the default holds."""

    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _by_field_name(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        names = _field_names(cls)
        fields: dict[str, Any] = {}
        for key, value in raw.items():
            name = names.get(folded(key)) or str(key)
            blank = value == "" and name in cls.model_fields and not _takes_text(cls, name)
            if value is not None and not blank and (key == name or name not in fields):
                fields[name] = value
        return fields

    @classmethod
    def interpret(cls, raw: Any, location: Sequence[str | int] = ()) -> Self:
        """Validate, or raise a `ShapeError` that points at the first bad value."""
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            inner = _as_written(raw, error.errors()[0]["loc"])
            raise ShapeError(first_problem(error), (*location, *inner)) from None


@cache
def _field_names(model: type[BaseModel]) -> dict[str, str]:
    names = {}
    for name, field in model.model_fields.items():
        alias = field.validation_alias
        for spelling in alias.choices if isinstance(alias, AliasChoices) else [name]:
            names[folded(str(spelling))] = name
    return names


def _takes_text(model: type[BaseModel], name: str) -> bool:
    return model.model_fields[name].annotation in (str, str | None, Any)


def _as_written(raw: Any, location: Sequence[str | int]) -> list[str | int]:
    steps: list[str | int] = []
    for step in location:
        if isinstance(raw, dict):
            step = key_in(raw, str(step))
            raw = raw.get(step)
        elif isinstance(raw, list) and isinstance(step, int) and step < len(raw):
            raw = raw[step]
        else:
            break
        steps.append(step)
    return steps


def first_problem(error: ValidationError) -> str:
    detail = error.errors()[0]
    if detail["type"] in ("model_type", "dict_type"):
        return "expected an object, as in {...}"
    message = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return message[0].lower() + message[1:]


def typed_value(text: str, annotation: Any = None) -> Any:
    """Parse typed text as JSON if it is JSON and the type allows that; otherwise return it."""
    try:
        value = DECODER.decode(text)
    except (ValueError, RecursionError):
        return text
    is_finite = not isinstance(value, float) or math.isfinite(value)
    return value if is_finite and (annotation is not str or isinstance(value, str)) else text


def checked(annotation: Any, value: Any, name: str) -> Any:
    """Validate `value` as the given type and return plain JSON. An error names the field."""
    adapter: TypeAdapter[Any] = TypeAdapter(annotation)
    try:
        result = adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        raise InvalidValueError(f"{name}: {first_problem(error)}", "Nothing was saved.") from None
    return int(result) if isinstance(result, float) and result.is_integer() else result
