"""The other state files, and the schedule, as tables."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, cast

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.record_file import field_type
from mindpane_store.state.external.files import ConfigFile, Plugins, Raw, RecordMap
from mindpane_store.state.schedule.scheduler import Scheduler
from mindpane_store.state.tables.table import Table, TableRow
from mindpane_store.text.keys import folded, holder_of, key_in, pick
from mindpane_store.text.parsing.dates import iso
from mindpane_store.text.parsing.records import Flag, Record, checked, typed_value
from mindpane_store.text.parsing.times import future_time

Steps = tuple[str, ...]


class RecordsTable(Table):
    def __init__(self, folder: Folder, name: str, file: RecordMap[Any]) -> None:
        super().__init__(folder, name, file.path)
        self._file, self.model = file, file.model

    def rows(self) -> list[TableRow]:
        rows = [TableRow(key, key, record) for key, record in self._file.stored().items()]
        if not isinstance(self._file, Plugins):
            return rows
        on = {key for key, plugin in self._file.all().items() if plugin.enabled}
        return [row._replace(note="on" if row.key in on else "off") for row in rows]

    def problem(self) -> StoreError | None:
        return self._file.problem()

    def delete(self, row: TableRow) -> None:
        self._file.delete(row.key)

    def _put(self, row: TableRow | None, key: str, value: Any, metadata: dict[str, Any]) -> None:
        self._file.revise(key, lambda old: _fields(value))


class ConfigTable(Table):
    """A record as a table, with a row for each field by dotted name.

    Unset ones show their default.
    """

    def __init__(self, folder: Folder, name: str, file: ConfigFile[Any]) -> None:
        super().__init__(folder, name, file.path)
        self._file = file

    def rows(self) -> list[TableRow]:
        self._file.read()  # Reading warns of any problem in the file.
        leaves = _leaves(self._file.stored(), self._file.model().model_dump(mode="json"), ())
        return [row._replace(type=self._type_of(row.key)) for row in leaves]

    def problem(self) -> StoreError | None:
        return self._file.problem()

    def find(self, key: str) -> TableRow | None:
        return next((row for row in self.rows() if folded(row.key) == folded(key)), None)

    def parse(self, key: str, text: str) -> Any:
        return self._file.parse(key, text) if self._type_of(key) else typed_value(text)

    def delete(self, row: TableRow) -> None:
        steps = cast(Steps, row.id)
        if row.is_saved:
            self._file.revise(
                lambda raw: holder_of(raw, steps).pop(steps[-1], 0), f"delete {row.key}"
            )

    def _put(self, row: TableRow | None, key: str, value: Any, metadata: dict[str, Any]) -> None:
        if row is None or self._type_of(key):
            self._file.set(key, value)
        else:
            steps = cast(Steps, row.id)
            self._file.revise(
                lambda raw: holder_of(raw, steps).update({steps[-1]: value}), f"set {key}"
            )

    def _type_of(self, key: str) -> Any:
        """Return a field's type, or None if only the file's own program knows the field."""
        try:
            return field_type(self._file.model, key)[1]
        except InvalidValueError:
            return None


def _leaves(stored: Raw, defaults: Raw, parents: Steps) -> Iterator[TableRow]:
    for name in dict.fromkeys([*(key_in(stored, name) for name in defaults), *stored]):
        steps, value, default = (*parents, name), stored.get(name), pick(defaults, name)
        if isinstance(default, dict) and isinstance(value, dict | None):
            yield from _leaves(value or {}, default, steps)
        elif name in stored:
            yield TableRow(steps, ".".join(steps), value)
        else:
            yield TableRow(steps, ".".join(steps), default, "not set", is_saved=False)


class _TaskFields(Record):
    description: str = ""
    prompt: str = ""
    cron: str = ""
    run_at: str = ""
    enabled: Flag = True
    project: str = ""
    agent: str = ""


class ScheduleTable(Table):
    """The schedule as a table. A new row's key becomes the task's description."""

    model = _TaskFields

    def __init__(self, folder: Folder, scheduler: Scheduler) -> None:
        super().__init__(folder, "scheduler", scheduler.path)
        self._scheduler = scheduler

    def rows(self) -> list[TableRow]:
        return [
            TableRow(
                task.id,
                task.id,
                {name: getattr(task, name) for name in _TaskFields.model_fields}
                | {"run_at": iso(task.run_at) if task.run_at else ""},
                task.problem or ("on" if task.enabled else "off"),
            )
            for task in self._scheduler.tasks()
        ]

    def problem(self) -> StoreError | None:
        return self._scheduler.file.problem() or next(iter(self._scheduler.problems()), None)

    def delete(self, row: TableRow) -> None:
        self._scheduler.remove(row.key)

    def _put(self, row: TableRow | None, key: str, value: Any, metadata: dict[str, Any]) -> None:
        if unknown := _fields(value).keys() - _TaskFields.model_fields.keys():
            fix = f"The fields are {', '.join(_TaskFields.model_fields)}."
            raise InvalidValueError(f"a task has no field {min(unknown)!r}", fix)
        fields: Raw = checked(_TaskFields, value, key)
        changed = {k: v for k, v in fields.items() if v != (row.value[k] if row else "")}
        if "run_at" in changed:
            text, zone = changed["run_at"], self._scheduler.zone()
            changed["run_at"] = future_time(text, datetime.now(UTC), zone) if text else None
        if row:
            self._scheduler.update(key, **changed)
        else:
            changed.setdefault("description", key)
            self._scheduler.add(changed.pop("prompt", ""), **changed)


def _fields(value: Any) -> Raw:
    if not isinstance(value, dict):
        raise InvalidValueError("a record is a set of fields", 'Give an object, as in {"a": 1}.')
    return value
