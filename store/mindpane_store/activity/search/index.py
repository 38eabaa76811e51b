"""The search index: shards, and the catalogue's record of which of their documents count.

Tantivy rewrites an index's segments when it has eight of a size, and its Python binding cannot be
told not to. In one index, that would make a build slower than linear, and a small change would
now and then wait for all of it. So a shard is filled once, and small changes go to a small one.
A document that is out of date stays in its full shard, and only its row says that it is dead.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.catalog.database import CacheError, Database
from mindpane_store.activity.search.shard import Shard

_STAY_MAPPED = 3  # Shards.


class Located(NamedTuple):
    """A live document's entry, and the place of its first message."""

    key: int
    first: int


class Index:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._open: dict[str, Shard] = {}
        self._turns = count()

    @property
    def directory(self) -> Path:
        return self.database.directory / "shards"

    def shards(self) -> dict[str, Shard | None]:
        """Return the recorded shards by name, with None for one that does not open."""
        with self.database.lock:
            names = [name for (name,) in self.database.rows("SELECT name FROM shards")]
            found = {name: self._current(name) for name in names}
            self._open = {name: shard for name, shard in found.items() if shard}
            return found

    def adopt(self, name: str, shard: Shard) -> None:
        self._open[name] = shard

    def forget_missing(self) -> None:
        """Close the shards whose files are gone. They can be queried, but not changed."""
        with self.database.lock:
            self._open = {name: shard for name, shard in self._open.items() if shard.exists}

    def unmap_one(self) -> None:
        """Close one shard of a large index, in turn, to release its mapped pages."""
        with self.database.lock:
            if len(self._open) > _STAY_MAPPED:
                name, shard = [*self._open.items()][next(self._turns) % len(self._open)]
                if shard.directory and shard.exists:
                    del self._open[name]

    def live(self, ids: Iterable[int]) -> dict[int, Located]:
        sql = """SELECT id, key, first FROM documents
            WHERE live AND id IN (SELECT value FROM json_each(?))"""
        rows = self.database.rows(sql, json.dumps(list(ids)))
        return {document: Located(key, first) for document, key, first in rows}

    def documents_of(self, keys: list[int]) -> list[int]:
        sql = "SELECT id FROM documents WHERE live AND key IN (SELECT value FROM json_each(?))"
        return [document for (document,) in self.database.rows(sql, json.dumps(keys))]

    def newest_first(self, ids: Iterable[int]) -> list[int]:
        """Return those of the documents that belong to sessions, newest first."""
        sql = """SELECT documents.id FROM documents JOIN sessions USING (key)
            WHERE documents.id IN (SELECT value FROM json_each(?))
            ORDER BY updated_at DESC, key, part"""
        return [document for (document,) in self.database.rows(sql, json.dumps(list(ids)))]

    def changed_in(self, periods: list[tuple[float, float]], limit: int) -> list[int]:
        """Return the newest documents from these periods. A daily log is dated by its name."""
        during = " OR ".join(["updated_at >= ? AND created_at < ?"] * len(periods))
        day = "coalesce(strftime('%s', substr(id, 14, 10) || ' 12:00', 'utc') + 0, updated_at)"
        rows = f"""SELECT key, created_at, updated_at FROM sessions
            UNION ALL SELECT key, {day}, {day} FROM notes"""
        sql = f"""SELECT id FROM ({rows}) JOIN documents USING (key)
            WHERE live AND ({during}) ORDER BY updated_at DESC LIMIT ?"""
        return [document for (document,) in self.database.rows(sql, *chain(*periods), limit)]

    def in_parts(self) -> dict[int, int]:
        """Return the documents of entries that have several, each with its entry's key."""
        long = "SELECT key FROM documents INDEXED BY later_parts WHERE part > 0 AND live"
        return dict(
            self.database.rows(f"SELECT id, key FROM documents WHERE live AND key IN ({long})")
        )

    def _current(self, name: str) -> Shard | None:
        shard = self._open.get(name)
        if shard and not shard.is_outdated:
            return shard
        with suppress(CacheError):
            return Shard.open(self.directory / name)
        return None
