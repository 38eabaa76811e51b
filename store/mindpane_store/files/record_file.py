"""A JSON file that holds one record, whose fields are set by dotted name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

from pydantic import BaseModel

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.text.keys import holder_of, key_in, put
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.records import Record, checked, typed_value

Model = TypeVar("Model", bound=Record)


class RecordFile(Generic[Model]):
    def __init__(self, folder: Folder, path: Path, model: type[Model]) -> None:
        self.path, self.model = path, model
        self._file = JsonFile(folder, path, model.interpret, self._blank)

    def _blank(self) -> dict[str, Any]:
        return self.model().model_dump(mode="json")

    def read(self) -> Model:
        return self._file.read()

    def problem(self) -> StoreError | None:
        return self._file.problem()

    def set(self, key: str, value: Any) -> None:
        """Set one field. `key` may be dotted, as in `preferences.max_daily`."""
        self.update({key: value})

    def update(self, values: Mapping[str, Any]) -> None:
        """Set several fields in one write."""
        changes = [self._checked(key, value) for key, value in values.items()]

        def change(raw: dict[str, Any]) -> None:
            for steps, value in changes:
                put(holder_of(raw, steps), steps[-1], value)

        self._file.edit(change, f"set {', '.join(values)}")

    def parse(self, key: str, text: str) -> Any:
        """Parse typed text for `key`: as JSON if the field allows that, otherwise as a string."""
        return typed_value(text, field_type(self.model, key)[1])

    def _checked(self, key: str, value: Any) -> tuple[list[str], Any]:
        steps, annotation = field_type(self.model, key)
        value = json_value(value)
        plain = checked(annotation, value, key)
        # A whole nested record is saved as given: filling in defaults would add keys.
        return steps, value if isinstance(value, dict) else plain


def field_type(model: type[BaseModel], key: str) -> tuple[list[str], Any]:
    """Return the parts of a dotted key as the model spells them, and the field's type."""
    steps: list[str] = []
    annotation: Any = model
    for step in key.split("."):
        bare = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
        options = (bare, *get_args(bare)) if get_origin(bare) not in (list, dict) else ()
        record = next(
            (o for o in options if isinstance(o, type) and issubclass(o, BaseModel)), None
        )
        if record and (name := key_in(record.model_fields, step)) in record.model_fields:
            field = record.model_fields[name]
            step, annotation = name, field.annotation
            if field.metadata:
                annotation = Annotated[(annotation, *field.metadata)]
        elif step and (get_origin(bare) is dict or bare is Any):
            annotation = Any if bare is Any else get_args(bare)[1]
        else:
            fix = f"The fields are {', '.join(record.model_fields)}." if record else ""
            raise InvalidValueError(f"there is no field {key!r}", fix)
        steps.append(step)
    return steps, annotation
