"""Fill shards with documents. What a shard holds counts only once the catalogue records it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable

from mindpane_store.activity.search.documents import Text, with_ids
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.shard import Shard
from mindpane_store.limits import MEBIBYTE

# In characters. Tantivy queues documents without limit in bytes, so a full shard also bounds
# memory, and the work that an interruption loses.
FULL = 96 * MEBIBYTE
# Each eighth change makes Tantivy rewrite this shard, while a search waits.
TAKES_CHANGES_BELOW = MEBIBYTE
_BATCH = 64  # Documents. Tantivy's thread sleeps between batches, and waking it is slow.

_INSERT = "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)"
_Statements = dict[str, list[tuple[object, ...]]]


class _Filling(threading.Thread):
    """A shard that is being written. As a thread, it commits."""

    def __init__(self, name: str, shard: Shard, threads: int, size: int = 0) -> None:
        super().__init__(name=name)
        self.shard, self.writer, self.size = shard, shard.writer(threads), size
        self.batch: list[tuple[Text, int]] = []
        self.failure: BaseException | None = None

    def flush(self) -> None:
        for document in [text.document(number) for text, number in self.batch]:
            self.writer.add_document(document)
        self.batch = []

    def run(self) -> None:
        try:
            self.shard.commit(self.writer)
        except BaseException as error:
            self.failure = error


class ShardWriter:
    """`reuses` lets it go on with a shard that has room. `on_commit` runs before each record."""

    def __init__(
        self, index: Index, threads: int, *, reuses: bool, on_commit: Callable[[], None]
    ) -> None:
        self._index, self._database, self._threads = index, index.database, threads
        self._reuses, self._on_commit = reuses, on_commit
        self._filling: _Filling | None = None
        self._statements: _Statements = defaultdict(list, {_INSERT: []})
        self._committing: tuple[_Filling | None, _Statements] | None = None
        # A killed writer may have left documents that have no row, so their ids are not reused.
        last = self._database.value("SELECT max(id) FROM documents") or 0
        self.next_id = max(last + 1, time.time_ns() // 1000)
        self._added = 0  # Characters.

    def add(self, text: Text, key: int, part: int, first: int, *, live: bool = False) -> None:
        self.commit_if_full()
        filling = self._filling = self._filling or self._begin()
        filling.batch.append((text, self.next_id))
        if len(filling.batch) >= _BATCH:
            filling.flush()
        size = len(text.messages) + len(text.work) + 1
        self.record(_INSERT, self.next_id, key, part, first, size, filling.name, live)
        self.next_id += 1
        filling.size += size
        self._added += size

    def record(self, sql: str, *values: object) -> None:
        """Run this once the documents so far are committed, and have their rows."""
        self._statements[sql].append(values)

    def commit_if_full(self, done: float = 0) -> None:
        """The next shard is begun while Tantivy finishes this one. Two full queues are too big.

        `done` is the share of the work that was added. Near its end, a half-full shard is closed
        too, or one core would finish it while the others had nothing to do.
        """
        size = self._filling.size if self._filling else 0
        last = self._committing and self._committing[0]
        is_near_end = self._added * (1 - done) < FULL // 4 * done
        if size >= (FULL // 2 if is_near_end else FULL):
            self._start_commit()
        elif last and (size >= FULL // 4 or not last.is_alive()):
            self._end_commit()

    def commit(self) -> None:
        self._start_commit()
        self._end_commit()

    def close(self) -> None:
        """Drop what is not committed, and let go of the shard."""
        filling, self._filling = self._filling, None
        if filling:
            filling.writer.rollback()
            filling.writer.wait_merging_threads()
        self._end_commit()

    def _start_commit(self) -> None:
        if filling := self._filling:
            filling.flush()
            self.record("REPLACE INTO shards VALUES (?, ?)", filling.name, filling.size)
            self._filling = None
            filling.start()
        statements, self._statements = self._statements, defaultdict(list, {_INSERT: []})
        try:
            self._end_commit()
        except BaseException:
            if filling:  # It gets no record, since its entries may begin in the one that failed.
                filling.join()
            raise
        self._committing = filling, statements
        self._on_commit()

    def _end_commit(self) -> None:
        if self._committing:
            (filling, statements), self._committing = self._committing, None
            if filling:
                filling.join()
                if filling.failure:
                    raise filling.failure
            with self._database.transaction() as connection:
                for sql, rows in statements.items():
                    connection.executemany(sql, rows)
                if filling:
                    self._index.adopt(filling.name, filling.shard)

    def _begin(self) -> _Filling:
        in_memory, shards = self._database.in_memory, self._index.shards()
        sql = "SELECT name, size FROM shards WHERE size < ? ORDER BY size"
        for name, size in self._database.rows(sql, TAKES_CHANGES_BELOW) if self._reuses else ():
            if (shard := shards.get(name)) and in_memory == (shard.directory is None):
                # Dead since an earlier commit, so no reader's record still counts on them.
                dead = self._database.rows(
                    "SELECT id FROM documents WHERE shard = ? AND NOT live", name
                )
                filling, self._reuses = _Filling(name, shard, self._threads, size), False
                filling.writer.delete_documents_by_query(with_ids(row[0] for row in dead))
                return filling
        name, self._reuses = f"{self.next_id:x}", False
        shard = Shard(None if in_memory else self._index.directory / name)
        return _Filling(name, shard, self._threads)
