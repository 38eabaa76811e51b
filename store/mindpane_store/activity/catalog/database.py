"""The cache's SQLite file. It may be missing, damaged or unwritable at any moment."""

import os
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.erased import Erased
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.locations import user_cache_dir
from mindpane_store.files.moves import moves_mark

# Raise this when a reader or `schema.sql` changes: the whole cache is then rebuilt.
VERSION = 20

_BUSY_SECONDS = 30
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
Result = TypeVar("Result")


class CacheError(StoreError):
    """A failure of the cache. `is_damage` is True if rebuilding the cache would help."""

    def __init__(self, cause: str, *, is_damage: bool) -> None:
        super().__init__(f"the search cache failed: {cause}", "Run `mindpane search --rebuild`.")
        self.is_damage = is_damage


def cache_dir(data_dir: Path) -> Path:
    return user_cache_dir() / f"{data_dir.name.lstrip('.')[:30]}-{checksum(str(data_dir)):08x}"


class Database:
    """The cache's connection, which threads share. `generation` rises when it is replaced."""

    def __init__(self, data_dir: Path, erased: Erased) -> None:
        self.root, self.erased = cache_dir(data_dir), erased
        self.directory = self.root / str(VERSION)
        self._path = self.directory / "catalog.sqlite"
        self.lock = threading.RLock()
        self.generation, self.in_memory = 0, False
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self.lock, _failures():
            return self._connected().execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(sql, *values)), None)

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[sqlite3.Connection]:
        with self.lock, _failures(), self._connected() as connection:
            connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection

    def recovering(self, work: Callable[[], Result]) -> Result:
        """Call `work`. If the cache fails, retry with a rebuilt one, and then in memory."""
        for is_last_try in (False, True):
            try:
                return work()
            except CacheError as error:
                if is_last_try:
                    self.move_to_memory(keep=False)
                elif self._is_replaced():
                    self.reopen()
                elif error.is_damage:
                    self.clear()
                else:
                    self.move_to_memory()
        return work()

    def follow_file(self) -> None:
        """Reopen the cache if its file was deleted or replaced."""
        with self.lock:
            if self._is_replaced():
                self.reopen()

    def follow_erasures(self) -> None:
        """Clear the cache if something was erased, or a project was moved, since it was filled."""
        with self.lock:
            if self.value("PRAGMA user_version") != (mark := self.erased.mark ^ moves_mark()):
                if self.value("SELECT 1 FROM sqlite_sequence"):
                    self.clear()
                self.rows(f"PRAGMA user_version = {mark}")

    def reopen(self) -> None:
        with self.lock:
            if self._connection:
                self._connection.close()
            self._connection, self.in_memory = None, False
            self.generation += 1

    def clear(self) -> None:
        with self.lock:
            self.reopen()
            remove(self.root)

    def move_to_memory(self, *, keep: bool = True) -> None:
        """Switch to a database in memory, with a copy of the rows if `keep` is set."""
        with self.lock:
            memory = _connect(":memory:")
            if keep and self._connection:
                with suppress(sqlite3.Error):
                    self._connection.backup(memory)
            self.reopen()
            self._connection, self.in_memory = _prepared(memory), True

    def remove_other_versions(self) -> None:
        for path in set(self.root.glob("*")) - {self.directory}:
            remove(path)

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            if not self.directory.is_dir():
                self.remove_other_versions()
                disk.make_dirs(self.directory)
            self._connection = _prepared(_connect(self._path))
            self._inode = os.stat(self._path).st_ino
        return self._connection

    def _is_replaced(self) -> bool:
        found = disk.signature(self._path)
        is_open = self._connection is not None and not self.in_memory
        return is_open and (found is None or found[3] != self._inode)


def remove(path: Path) -> None:
    with suppress(OSError):  # Another process may be at work there. What is left is never used.
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", None) or "SQLITE_CORRUPT"
        raise CacheError(str(error), is_damage=name.startswith(_DAMAGE)) from error
    except OSError as error:
        raise CacheError(str(error), is_damage=False) from error


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.create_function("fold", 1, str.lower, deterministic=True)
    return connection


def _prepared(connection: sqlite3.Connection) -> sqlite3.Connection:
    # A cache need not survive a power cut, but what is deleted from it must be gone.
    connection.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
    # Each statement that fires a trigger keeps a journal, which would go to a temporary file.
    connection.executescript("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8000")
    is_made = "SELECT 1 FROM sqlite_master"
    if not connection.execute(is_made).fetchall():
        schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
        try:
            connection.executescript(f"BEGIN IMMEDIATE; {schema} COMMIT")
        except sqlite3.OperationalError:
            connection.rollback()
            if not connection.execute(is_made).fetchall():  # Unless another process was first.
                raise
    return connection
