"""`settings.json`: mindpane's own settings beside those of any other program."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.collections.items import Edits, Items
from mindpane_store.state.collections.rows import Raw, Shape
from mindpane_store.state.config.commands import CommandApprovals, UserCommand, commands_in
from mindpane_store.state.config.known_settings import (
    BACKGROUND,
    HOOKS,
    KNOWN,
    NOTIFY_COMMAND,
    Setting,
)
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.masking import is_secret_name
from mindpane_store.text.parsing.records import Flag, checked, first_problem, typed_value

Value = TypeVar("Value")


class SettingEntry(Entry):
    group: str = ""
    readonly: Flag = False


class SettingInForce(NamedTuple):
    key: str
    value: Any
    group: str
    origin: str  # "default", "file", or the name of an environment variable.
    readonly: bool = False
    default: Any = None
    help: str = ""


@cache
def _adapter(key: str) -> TypeAdapter[Any]:
    return TypeAdapter(KNOWN[key].type)


class Settings(Collection[SettingEntry]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.data_folder, "settings", SettingEntry, Shape())
        self._owner, self.approvals = workspace.conventions.owner, CommandApprovals(workspace)

    def value(self, setting: Setting[Value]) -> Value:
        """Return a setting's value in force.

        A bad value gives a warning, and the default is used.
        """
        try:
            found: Value | None = self._from_environment(setting)
            if found is None and (entry := self.get(setting.key)) and entry.value is not None:
                found = self._valid(setting, entry.value, setting.key)
        except StoreError as problem:
            self._folder.warn(problem)
            found = None
        return self.default(setting) if found is None else found

    def default(self, setting: Setting[Value]) -> Value:
        if self._owner and setting.key == BACKGROUND.key:
            return cast(Value, False)  # The folder's owner runs the schedule itself.
        return setting.default

    def by_group(self, group: str) -> list[SettingEntry]:
        return [e for e in self.all() if (e.group or group_of(e.key)) == group]

    def define(self, key: str, value: Any, *, group: str = "", readonly: bool = False) -> None:
        """Like `set`, but also put the setting in a group, or lock it against later changes."""
        extra = {"group": group, "readonly": readonly}
        given = {"value": value} | {name: field for name, field in extra.items() if field}
        self.revise(
            self._address(key, {}),
            lambda row: row | {key_in(row, name): field for name, field in given.items()},
        )

    def in_force(self) -> list[SettingInForce]:
        """Return every known setting, set or not, and then the file's other unscoped ones."""
        saved = {e.key: e for e in self.all() if not (e.category or e.project_id or e.user_id)}
        return [self._in_force(key, saved.get(key)) for key in dict.fromkeys([*KNOWN, *saved])]

    def commands(self) -> set[UserCommand]:
        entries = map(self.get, (HOOKS.key, NOTIFY_COMMAND.key))
        return commands_in(*(entry and entry.value for entry in entries))

    def _commit(self, edits: Callable[[Items, datetime], Edits], note: str) -> Edits:
        """Save the edits, and approve on this machine the commands that they add."""
        before: set[UserCommand] = set()

        def noting(items: Items, now: datetime) -> Edits:
            before.update(self.commands())
            return edits(items, now)

        made = super()._commit(noting, note)
        saved = {address[0]: row and pick(row, "value") for address, row in made.items()}
        for command in commands_in(saved.get(HOOKS.key), saved.get(NOTIFY_COMMAND.key)) - before:
            self.approvals.grant(command)
        return made

    def _in_force(self, key: str, entry: SettingEntry | None) -> SettingInForce:
        found = SettingInForce(key, None, group_of(key), "default")
        if entry:
            found = SettingInForce(key, entry.value, entry.group or found.group, "file")
            found = found._replace(readonly=entry.readonly)
        if not (known := KNOWN.get(key)):
            return found
        if known.variable and os.environ.get(known.variable, "").strip():
            found = found._replace(origin=known.variable)
        return found._replace(value=self.value(known), default=self.default(known), help=known.help)

    def parse(self, key: str, text: str) -> Any:
        return typed_value(text, KNOWN[key].type if key in KNOWN else None)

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

    def _first_fields(self, key: str) -> Raw:
        return {"group": group_of(key)}

    def _checked(self, key: str, value: Any) -> Any:
        if key.startswith("ai.") and is_secret_name(key):
            fix = "Set MINDPANE_API_KEY, or use /model to put it in the system keyring."
            raise InvalidValueError("API keys are never kept in a state file", fix, self.path)
        return checked(KNOWN[key].type, value, key) if key in KNOWN else value


def group_of(key: str) -> str:
    return key.partition(".")[0]
