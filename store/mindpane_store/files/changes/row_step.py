"""The step that changes rows of another program's SQLite file, in one transaction."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.changes.step import Step

Values = dict[str, Any]


class RowChange(NamedTuple):
    """The row with this `key` goes from `before` to `after`. None stands for no row."""

    table: str
    key: Values
    before: Values | None
    after: Values | None


@dataclass
class Rows(Step):
    """The record of a new row holds only its numbers, so that it copies no conversation."""

    rows: list[RowChange]
    is_abridged: bool = False

    def __post_init__(self) -> None:
        self.rows = [RowChange(*row) for row in self.rows]

    def as_json(self) -> dict[str, Any]:
        rows = [
            row._replace(after={k: v for k, v in row.after.items() if type(v) is int})
            if row.before is None and row.after
            else row
            for row in self.rows
        ]
        return super().as_json() | {"rows": rows, "is_abridged": True}

    def reverse(self) -> "Rows":
        rows = [RowChange(table, key, new, old) for table, key, old, new in reversed(self.rows)]
        return Rows(self.path, rows, self.is_abridged)

    def is_done(self) -> bool:
        with self._transaction() as database:
            return all(_holds(database, row, row.after) for row in self.rows)

    def prepare(self, change_id: str) -> None:
        if is_in_use(self.path):
            raise StoreError("is open in another program", "Close it first.", Path(self.path))
        with self._transaction() as database:
            self._check(database)

    def carry_out(self, change_id: str) -> None:
        with self._transaction() as database:
            for table, key, before, after in self._check(database):
                if after is None:
                    database.execute(f'DELETE FROM "{table}" WHERE {_same(key)}', [*key.values()])
                elif before is None:
                    row = key | after
                    names = ", ".join(f'"{name}"' for name in row)
                    sql = f'INSERT INTO "{table}" ({names}) VALUES (?{", ?" * (len(row) - 1)})'
                    database.execute(sql, [*row.values()])
                else:
                    names = ", ".join(f'"{name}" = ?' for name in after)
                    sql = f'UPDATE "{table}" SET {names} WHERE {_same(key)}'
                    database.execute(sql, [*after.values(), *key.values()])

    def _check(self, database: sqlite3.Connection) -> list[RowChange]:
        """Return the rows that are still to be changed. Raise if one is neither old nor new."""
        waiting = [row for row in self.rows if not _holds(database, row, row.after)]
        for row in waiting:
            if not _holds(database, row, row.before) or (self.is_abridged and row.before is None):
                raise self.changed_since(f"its table {row.table} has changed in the meantime")
        return waiting

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        uri = f"{Path(self.path).as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            fix = "Close the agent that uses it, and try again."
            raise StoreError(f"cannot be changed ({error})", fix, Path(self.path)) from None


def is_in_use(database: str) -> bool:
    """Return True if another process has a lock on a database, as all do that share its log."""
    try:
        with open(database, "r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return True
    return False


def _same(values: Values) -> str:
    return " AND ".join(f'"{name}" IS ?' for name in values)


def _holds(database: sqlite3.Connection, row: RowChange, values: Values | None) -> bool:
    wanted = row.key | (values or {})
    sql = f'SELECT 1 FROM "{row.table}" WHERE {_same(wanted)}'
    return bool(database.execute(sql, [*wanted.values()]).fetchone()) == (values is not None)
