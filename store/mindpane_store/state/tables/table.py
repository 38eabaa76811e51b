"""What a browser needs of any state file: its rows, its health, and careful edits."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from mindpane_store.errors import ConflictError, InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_merge import ABSENT, MergeConflictError, merge_values
from mindpane_store.files.record_file import field_type
from mindpane_store.text.keys import holder_of, key_in, put
from mindpane_store.text.masking import MASK, masked
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.json_tree import same
from mindpane_store.text.parsing.records import Flag, checked, typed_value


class TableRow(NamedTuple):
    """A row with a unique `id`, and a `key` to show. `value` is shared: do not change it."""

    id: Hashable
    key: str
    value: Any
    note: str = ""
    help: str = ""
    scope: str = ""
    tags: tuple[str, ...] = ()
    expires_at: datetime | None = None
    locked: bool = False
    is_saved: bool = True  # False for a default that the file does not hold.
    type: Any = None  # What the value must be, if that is known.

    def shown(self, reveal: bool) -> Any:
        return self.value if reveal else masked(self.value, self.key)


class Table(ABC):
    has_lifetimes = False  # Whether rows can be given a TTL and tags.
    model: type[BaseModel] | None = None  # The fields of a row, if its value is a record.

    def __init__(self, folder: Folder, name: str, path: Path) -> None:
        self._folder, self.name, self.path = folder, name, path

    @abstractmethod
    def rows(self) -> list[TableRow]: ...

    @abstractmethod
    def problem(self) -> StoreError | None: ...

    @abstractmethod
    def delete(self, row: TableRow) -> None: ...

    @abstractmethod
    def _put(self, row: TableRow | None, key: str, value: Any, metadata: dict[str, Any]) -> None:
        """Save a row's whole value. `metadata` holds `ttl` and `tags` if they are to change."""

    def size(self) -> int | None:
        found = disk.signature(self.path)
        return found[2] if found else None

    def parse(self, key: str, text: str) -> Any:
        """Parse typed text as the value of the row `key`."""
        return typed_value(text)

    def find(self, key: str) -> TableRow | None:
        return next((row for row in self.rows() if row.key == key and not row.scope), None)

    def require(self, key: str) -> TableRow:
        if row := self.find(key):
            return row
        raise NotFoundError(
            f"there is no {key!r}", f"See `mindpane state show {self.name}`.", self.path
        )

    def add(self, key: str, value: Any, **metadata: Any) -> None:
        with self._folder.lock():
            if (row := self.find(key)) and row.is_saved:
                raise ConflictError(f"{key!r} exists already", "Edit it, or pick another key.")
            self._put(row, key, value, metadata)

    def save(self, opened: TableRow, value: Any, **metadata: Any) -> None:
        """Save an edit of `opened`. Masks stand for what they hid, and others' changes stay."""
        value = unmasked(value, opened.shown(reveal=False), opened.value)
        with self._folder.lock():
            row = self._current(opened)
            value = rebased(opened.value, value, row.value, row.key)
            if metadata or not same(value, row.value):
                self._put(row, row.key, value, metadata)

    def switched(self, row: TableRow) -> Any:
        """Return the row's value with its switch flipped, or None if it has no switch."""
        if isinstance(row.value, bool):
            return not row.value
        if not self.model or not (field := self.model.model_fields.get("enabled")):
            return None
        name = key_in(row.value, "enabled")
        try:
            is_on = checked(Flag, row.value.get(name), name)
        except InvalidValueError:
            is_on = field.default
        return row.value | {name: not is_on}

    def switch(self, opened: TableRow) -> None:
        with self._folder.lock():
            row = self._current(opened)
            if (value := self.switched(row)) is not None:
                self._put(row, row.key, value, {})

    def assign(self, key: str, text: str) -> None:
        """Set a row from typed text, or with `ID.FIELD` one field of a record."""
        with self._folder.lock():
            row = self.find(key)
            if row or not self.model or "." not in key:
                self._put(row, key, self.parse(key, text), {})
                return
            owners = [row for row in self.rows() if key.startswith(f"{row.key}.")]
            row = max(owners, key=lambda row: len(row.key), default=None)
            owner = row.key if row else key.partition(".")[0]
            steps = (field := key[len(owner) + 1 :]).split(".")
            record = json_value(row.value) if row else {}
            put(holder_of(record, steps), steps[-1], _field_value(self.model, field, text))
            self._put(row, owner, record, {})

    def _current(self, opened: TableRow) -> TableRow:
        for row in self.rows():
            if row.id == opened.id:
                return row
        fix = "Add it again if you still want it."
        raise ConflictError(f"{opened.key!r} has been deleted or has expired", fix)


def _field_value(model: type[BaseModel], field: str, text: str) -> Any:
    try:
        annotation = field_type(model, field)[1]
    except InvalidValueError:
        return typed_value(text)  # Records may hold fields of their own program's.
    value = typed_value(text, annotation)
    return value if isinstance(value, dict | list) else checked(annotation, value, field)


def unmasked(edited: Any, shown: Any, real: Any) -> Any:
    """Return `edited`, with each untouched mask replaced by the secret that it hid."""
    if same(edited, shown):
        return real
    if isinstance(edited, dict):
        shown, real = (shown, real) if isinstance(shown, dict) else ({}, {})
        return {k: unmasked(v, shown.get(k, ABSENT), real.get(k)) for k, v in edited.items()}
    if isinstance(edited, list):
        # Positions match only while the length does.
        if not isinstance(shown, list) or len(shown) != len(edited):
            shown = real = [ABSENT] * len(edited)
        return list(map(unmasked, edited, shown, real))
    if isinstance(edited, str) and MASK in edited:
        fix = "Reveal the secrets before this edit, or type the whole value."
        raise InvalidValueError("a masked value was moved or partly changed", fix)
    return edited


def rebased(opened: Any, ours: Any, theirs: Any, name: str) -> Any:
    """Merge our edit with another program's, field by field, and raise where they clash."""
    try:
        return merge_values(opened, ours, theirs)
    except MergeConflictError as conflict:
        field = ".".join((name, *conflict.args))
        fix = "Nothing was saved. Open it again to see the new value."
        raise ConflictError(f"{field!r} was changed elsewhere while you edited it", fix) from None
