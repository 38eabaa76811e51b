"""`settings.json`: mindpane's own settings beside those of any other program."""

from __future__ import annotations

import os
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from mindpane_store.collections.collection import Collection
from mindpane_store.collections.entry import Entry
from mindpane_store.collections.items import Raw, Shape
from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.known_settings import BACKGROUND, KNOWN, Setting
from mindpane_store.lenient import pick
from mindpane_store.records import Flag, checked, first_problem, typed_value
from mindpane_store.secrets import is_secret_name

Value = TypeVar("Value")


class SettingEntry(Entry):
    group: str = ""
    readonly: Flag = False


@cache
def _adapter(key: str) -> TypeAdapter[Any]:
    return TypeAdapter(KNOWN[key].type)


class Settings(Collection[SettingEntry]):
    def __init__(self, folder: Folder, *, polyclaw: bool) -> None:
        super().__init__(folder, "settings", SettingEntry, Shape())
        self._warn, self._polyclaw = folder.warn, polyclaw

    def value(self, setting: Setting[Value]) -> Value:
        """The value in force. A bad one is reported, and the default holds."""
        try:
            found: Value | None = self._from_environment(setting)
            if found is None and (entry := self.get(setting.key)) and entry.value is not None:
                found = self._valid(setting, entry.value, setting.key)
        except StoreError as problem:
            self._warn(problem)
            found = None
        return self.default(setting) if found is None else found

    def default(self, setting: Setting[Value]) -> Value:
        if self._polyclaw and setting.key == BACKGROUND.key:
            return cast(Value, False)  # Polyclaw runs the schedule itself.
        return setting.default

    def by_group(self, group: str) -> list[SettingEntry]:
        return [e for e in self.all() if (e.group or _group_of(e.key)) == group]

    def parse(self, key: str, text: str) -> Any:
        """Typed text as a value for `key`: JSON if the setting allows that, otherwise the text."""
        value = typed_value(text)
        takes_text = key in KNOWN and KNOWN[key].type is str
        return text if takes_text and not isinstance(value, str) else value

    def _from_environment(self, setting: Setting[Value]) -> Value | None:
        text = os.environ.get(setting.variable, "").strip() if setting.variable else ""
        return self._valid(setting, text, setting.variable) if text else None

    def _valid(self, setting: Setting[Value], value: Any, name: str) -> Value:
        try:
            valid: Value = _adapter(setting.key).validate_python(value)
        except ValidationError as error:
            fix = f"Until it is corrected, {setting.default!r} is used."
            path = self.path if name == setting.key else None
            raise InvalidValueError(f"{name}: {first_problem(error)}", fix, path) from None
        return valid

    def _new_row(self, key: str, like: Raw) -> Raw:
        return super()._new_row(key, like) | {"group": _group_of(key)}

    def _row(self, old: Raw, value: Any, like: Raw) -> Raw:
        key = str(pick(old, "key"))
        if key.startswith("ai.") and is_secret_name(key):
            fix = "Set MINDPANE_API_KEY, or use /model to put it in the system keyring."
            raise InvalidValueError("API keys are never kept in a state file", fix, self.path)
        return super()._row(
            old, checked(KNOWN[key].type, value, key) if key in KNOWN else value, like
        )


def _group_of(key: str) -> str:
    return key.partition(".")[0]
