"""Read another program's SQLite file without changing it or making that program wait."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.jsonl import Record
from mindpane_store.text.parsing.json_parse import loads

Result = TypeVar("Result")
State = tuple[tuple[int, ...] | None, ...]

_ENDINGS = "", "-wal", "-journal"
_ATTEMPTS = 5
_TIMEOUT_SECONDS = 0.2  # For each attempt.


class Database(sqlite3.Connection):
    def rows(self, sql: str, *values: object) -> list[Record]:
        cursor = self.execute(sql, values)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def row(self, sql: str, *values: object) -> Record:
        return next(iter(self.rows(sql, *values)), {})

    def has(self, table: str, column: str) -> bool:
        return bool(self.row("SELECT 1 FROM pragma_table_info(?) WHERE name = ?", table, column))


def querying(path: str, work: Callable[[Database], Result]) -> Result:
    """Run `work` on a consistent snapshot of the database, retrying if the file changes."""
    path, cause = os.path.realpath(path), "it changed during each attempt"
    for _ in range(_ATTEMPTS):
        before = state(path)
        # A reader of a write-ahead log holds up no writer. With no log, a lock would hold up a
        # commit, and `mode=ro` would leave a log and its index behind.
        is_locked = before[1] and os.path.exists(f"{path}-shm")
        try:
            if before[2] or (before[1] and not is_locked):
                result = work(_copy(path, before))
            else:
                options = "mode=ro&readonly_shm=1" if is_locked else "immutable=1"
                with closing(_connect(path, options)) as database:
                    result = work(database)
            if is_locked or state(path)[0] == before[0]:
                return result
        except (sqlite3.Error, OSError) as error:
            cause = str(error)
    fix = "If its agent can open it, upgrade mindpane."
    raise StoreError(f"cannot be read ({cause})", fix, Path(path))


def state(path: str) -> State:
    """Return the time, size and inode of a database, its WAL and its rollback journal.

    Each is None for an empty file, and so is a journal that has nothing to roll back.
    """
    found = [disk.signature(path + ending) for ending in _ENDINGS]
    if found[2]:
        with suppress(OSError), open(f"{path}-journal", "rb") as journal:
            found[2] = found[2] if any(journal.read(8)) else None
    return tuple((s[0], *s[2:]) if s and s[2] else None for s in found)


def json_in(value: object) -> Any:
    """Parse a column's value as JSON. Return None if it is not JSON."""
    try:
        data = value.encode() if isinstance(value, str) else value
        return loads(data, exact=False) if isinstance(data, bytes) else None
    except StoreError:
        return None


def _connect(path: str, options: str) -> Database:
    uri = f"{Path(path).as_uri()}?{options}"
    database = sqlite3.connect(
        uri, timeout=_TIMEOUT_SECONDS, factory=Database, uri=True, check_same_thread=False
    )
    database.text_factory = lambda data: data.decode(errors="replace")
    database.execute("BEGIN")
    return database


@lru_cache(maxsize=2)
def _copy(path: str, state: State) -> Database:
    """Open a temporary copy of a database that SQLite must write to before it can be read.

    It would make an index for a WAL that has none, or roll back an unfinished transaction.
    """
    with tempfile.TemporaryDirectory(prefix="mindpane-") as folder:
        for ending in compress(_ENDINGS, state):
            shutil.copyfile(path + ending, f"{folder}/db{ending}")
        database = _connect(f"{folder}/db", "mode=rw")
        database.rows("SELECT count(*) FROM sqlite_master")  # This opens the files.
    return database
