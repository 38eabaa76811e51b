"""Record which sessions and notes have changed, without reading them."""

import json
import threading
from collections.abc import Callable, Collection, ItemsView, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from mindpane_store.activity.catalog.database import CacheError, Database
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.errors import StoreError
from mindpane_store.files.fingerprints import Fingerprint
from mindpane_store.text.unicode import well_formed

_UPSERT = """INSERT INTO entries (origin, address, fingerprint) VALUES (?, ?, ?)
    ON CONFLICT (origin, address) DO UPDATE SET fingerprint = excluded.fingerprint"""
_RECORDED = "FROM entries WHERE origin = ? AND key <= ?"
_DELETE = "DELETE FROM entries WHERE origin = ? AND address = ?"
_RETRY = """UPDATE entries SET fingerprint = fingerprint
    WHERE origin = ? AND (SELECT damaged FROM sessions WHERE key = entries.key)"""


def packed(path: str) -> str:
    """Return a path as SQLite can store it: as JSON, if it is not valid UTF-8."""
    return path if well_formed(path) == path and path[:1] != '"' else json.dumps(path)


def unpacked(path: str) -> str:
    return str(json.loads(path)) if path[:1] == '"' else path


class Tracker:
    """Keeps each entry's fingerprint current. `origins` are those of the last scan, by id."""

    def __init__(self, database: Database, find_origins: Callable[[], list[Origin]]) -> None:
        self._database, self._find_origins = database, find_origins
        self.origins: dict[int, Origin] = {}
        self.generation: int | None = None  # The database's, at the last scan.
        self._scanning, self._noting = threading.Lock(), threading.Lock()
        self._touched: set[str] | None = None
        self._followed: set[int] = set()
        # It is called after each scan, with the new and changed addresses of each kind.
        self.on_scan: Callable[[Mapping[str, list[str]]], None] = lambda changed: None

    @contextmanager
    def following(self) -> Iterator[None]:
        """Limit scans during the block to the files that a watcher passes to `notice`."""
        with self._scanning:
            self._touched, self._followed = set(), set()
        try:
            yield
        finally:
            with self._noting:
                self._touched = None

    def notice(self, paths: Iterable[Path]) -> None:
        with self._noting:
            if self._touched is not None:
                self._touched.update(map(str, paths))

    def start_over(self) -> None:
        """Make the next scan check every file, since the watcher may have missed one."""
        with self._scanning:
            self._followed = set()

    def scan(self, kinds: Collection[str] | None = None) -> None:
        """Record what has changed in every origin, or only in those of `kinds`."""
        changed: dict[str, list[str]] = {}
        with self._scanning:
            self._database.follow_file()
            self._database.follow_erasures()
            with self._noting:
                touched, self._touched = self._touched, None if self._touched is None else set()
            generation, followed, self._followed = self._database.generation, self._followed, set()
            is_following = touched is not None and generation == self.generation
            origins = {origin.id: origin for origin in self._find_origins()}
            for origin in (o for o in origins.values() if kinds is None or o.kind in kinds):
                paths = touched if is_following and origin.id in followed else None
                if (paths is not None and not paths) or self._scanned(origin, paths, changed):
                    self._followed.add(origin.id)
            self.origins, self.generation = origins, generation
        self.on_scan(changed)

    def recorded(self, origin: Origin) -> dict[str, Fingerprint]:
        return _Recorded(self._database, origin.id).all()

    def _scanned(
        self, origin: Origin, paths: Collection[str] | None, changed: dict[str, list[str]]
    ) -> bool:
        """Record an origin's changes. If it fails, keep its rows and return False."""
        source, since = origin.source, _Recorded(self._database, origin.id)
        try:
            changes = source.changes(since, paths)
        except CacheError:
            raise
        except Exception as error:
            fix = f"Check the folder, or remove the {origin.kind} source."
            source.warn(StoreError(f"cannot be listed: {error}", fix, source.folder))
            return False
        if erased := self._database.erased.logs:
            changes = {a: mark for a, mark in changes.items() if origin.name_of(a) not in erased}
        if changes:
            found = (address for address, mark in changes.items() if mark is not None)
            changed.setdefault(origin.kind, []).extend(found)
            rows = [(origin.id, packed(address), mark) for address, mark in changes.items()]
            with self._database.transaction() as connection:
                connection.executemany(_DELETE, (row[:2] for row in rows if row[2] is None))
                connection.executemany(_UPSERT, (row for row in rows if row[2] is not None))
                # A row of a database keeps its fingerprint while the file cannot be read.
                if any("#" in address for address in changes):
                    connection.execute(_RETRY, [origin.id])
        return True


class _Recorded(Mapping[str, Fingerprint]):
    """An origin's fingerprints, fetched only as far as they are asked for.

    Later entries are left out, or one that another process adds during a scan would look deleted.
    """

    def __init__(self, database: Database, origin: int) -> None:
        self._database = database
        self._which = origin, database.value("SELECT max(key) FROM entries")

    def __getitem__(self, address: str) -> Fingerprint:
        sql = f"SELECT fingerprint {_RECORDED} AND address = ?"
        mark: Fingerprint | None = self._database.value(sql, *self._which, packed(address))
        if mark is None:
            raise KeyError(address)
        return mark

    def __iter__(self) -> Iterator[str]:
        return iter(self.all())

    def __len__(self) -> int:
        return len(self.values())

    def items(self) -> ItemsView[str, Fingerprint]:
        return self.all().items()

    def values(self) -> Any:
        return self._gathered("json_group_array(fingerprint)")

    def all(self) -> dict[str, Fingerprint]:
        found: dict[str, Fingerprint] = self._gathered("json_group_object(address, fingerprint)")
        for address in [address for address in found if address[:1] == '"']:
            found[unpacked(address)] = found.pop(address)
        return found

    def _gathered(self, columns: str) -> Any:
        # One text is parsed in a third of the time that it takes to fetch the rows.
        sql = f"SELECT CAST({columns} AS BLOB) {_RECORDED}"
        return orjson.loads(self._database.value(sql, *self._which))
