"""Fill shards with documents. What a shard holds counts only once the catalogue records it."""

import time
from collections import defaultdict
from dataclasses import dataclass

import tantivy

from mindpane_store.activity.search.documents import Fields, Text, with_ids
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.shard import Shard
from mindpane_store.limits import MEBIBYTE

# In characters. Tantivy queues documents without limit in bytes, so a full shard also bounds
# memory, and the work that an interruption loses.
FULL = 72 * MEBIBYTE
# Each eighth change makes Tantivy rewrite this shard, while a search waits.
TAKES_CHANGES_BELOW = MEBIBYTE

_INSERT = "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)"


@dataclass
class _OpenShard:
    name: str
    shard: Shard
    writer: tantivy.IndexWriter
    size: int = 0


class ShardWriter:
    """Adds documents to new shards. With `reuses`, it first adds to a small shard that exists."""

    def __init__(self, index: Index, *, reuses: bool) -> None:
        self._index, self._database, self._reuses = index, index.database, reuses
        self._open: _OpenShard | None = None
        self._statements: dict[str, list[tuple[object, ...]]] = defaultdict(list, {_INSERT: []})
        # A killed writer may have left documents that have no row, so their ids are not reused.
        last = self._database.value("SELECT max(id) FROM documents") or 0
        self.next_id = max(last + 1, time.time_ns() // 1000)

    def add(
        self, key: int, part: int, first: int, text: Text, fields: Fields, *, live: bool = False
    ) -> None:
        if self._open and self._open.size >= FULL:
            self.commit()
        shard = self._open = self._open or self._open_shard()
        shard.writer.add_document(text.document(self.next_id, fields))
        size = len(text.messages) + len(text.work) + 1
        self.record(_INSERT, self.next_id, key, part, first, size, shard.name, live)
        self.next_id += 1
        shard.size += size

    def record(self, sql: str, *values: object) -> None:
        """Run the statement once the documents so far are committed and have their rows."""
        self._statements[sql].append(values)

    def commit(self) -> None:
        """Commit the open shard, and then record its documents in the catalogue."""
        filled, self._open = self._open, None
        if filled:
            filled.shard.commit(filled.writer)
            self.record("REPLACE INTO shards VALUES (?, ?)", filled.name, filled.size)
        with self._database.transaction() as connection:
            for sql, rows in self._statements.items():
                connection.executemany(sql, rows)
                rows.clear()
            if filled:
                self._index.adopt(filled.name, filled.shard)

    def close(self) -> None:
        """Drop what is not committed, and unlock the shard."""
        if self._open:
            self._open.writer.rollback()
            self._open.writer.wait_merging_threads()

    def _open_shard(self) -> _OpenShard:
        in_memory, shards = self._database.in_memory, self._index.shards()
        reuses, self._reuses = self._reuses, False
        sql = "SELECT name, size FROM shards WHERE size < ? ORDER BY size"
        for name, size in self._database.rows(sql, TAKES_CHANGES_BELOW) if reuses else ():
            if (shard := shards.get(name)) and in_memory == (shard.directory is None):
                # These have been dead since an earlier commit, so no reader still counts on them.
                sql = "SELECT id FROM documents WHERE shard = ? AND NOT live"
                dead, writer = self._database.rows(sql, name), shard.writer()
                writer.delete_documents_by_query(with_ids(row[0] for row in dead))
                return _OpenShard(name, shard, writer, size)
        name = f"{self.next_id:x}"
        shard = Shard(None if in_memory else self._index.directory / name)
        return _OpenShard(name, shard, shard.writer())
