"""Bring the index up to date with the catalogue's backlog, whoever else is at it."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, pairwise

from tantivy import Query

from mindpane_store.activity.catalog.catalog import Catalog, Progress
from mindpane_store.activity.catalog.database import CacheError, remove
from mindpane_store.activity.catalog.reader import Content, Entry, Reader, exceeds, reading_ahead
from mindpane_store.activity.search import shard_writer
from mindpane_store.activity.search.documents import Item, Text, chunks, items_of, with_ids
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.shard import CORES, failures
from mindpane_store.activity.search.shard_writer import ShardWriter
from mindpane_store.errors import LockTimeoutError, StoreError
from mindpane_store.files.lease import Lease
from mindpane_store.limits import MEBIBYTE
from mindpane_store.runtime.tuning import tune_for_large_work
from mindpane_store.state.memory.note_files import NoteFiles

# Another writer is probably doing the same work, so wait about as long as that would take.
_WAIT_PER_ENTRY_SECONDS = 0.002
_WAIT_TO_PURGE_SECONDS = 30.0
_FOR_ONE_THREAD = 100, 16 * MEBIBYTE  # In entries and in bytes.
_THREADS = max(1, CORES - 1)  # One core reads the logs.
# So many small shards of one size are copied into one. With two sizes, most copies are short.
_SMALL, _TOO_MANY_SMALL = (3 * MEBIBYTE, 24 * MEBIBYTE), 8

_BACKLOG = """SELECT key, origin, address, fingerprint, index_cursors.cursor, turn
    FROM backlog LEFT JOIN entries USING (key) LEFT JOIN index_cursors USING (key) ORDER BY turn"""
_SIZES = """SELECT name, size, (SELECT total(size) FROM documents WHERE shard = name AND live = 1)
    FROM shards"""
_ONCE_HELD_WHAT_IS_GONE = (
    "SELECT DISTINCT shard FROM documents WHERE key NOT IN (SELECT key FROM entries)"
)


class IndexWriter:
    def __init__(self, catalog: Catalog, index: Index) -> None:
        self._catalog, self._index, self._database = catalog, index, index.database
        self._lease = Lease(self._database.directory / "lock")
        self._was_busy = False

    def rejoin(self) -> None:
        """Leave the private copy that was made while another process wrote, once it has done."""
        if self._was_busy and not self._lease.is_held():
            self._was_busy = False
            self._database.reopen()

    def backlog(self) -> list[Entry]:
        return self._catalog.entries(row[:-1] for row in self._database.rows(_BACKLOG))

    def update(self, progress: Progress | None = None) -> None:
        self._index.forget_missing()
        origins = ", ".join(map(str, self._catalog.tracker.origins))
        ours = f"SELECT count(*) FROM ({_BACKLOG}) WHERE coalesce(origin IN ({origins}), TRUE)"
        behind = self._database.value(ours)
        if behind or not all(self._index.shards().values()):
            with self._alone(behind * _WAIT_PER_ENTRY_SECONDS) as is_alone:
                if not is_alone:
                    self._was_busy = True
                    self._database.move_to_memory()
                    self._catalog.tracker.scan()
                self._take_backlog(progress)
                self._copy(self._wasteful())

    def update_notes(self) -> None:
        """They are few and small, so they need not wait for a large build to be asked for."""
        self._index.forget_missing()
        if notes := {e.key for e in self.backlog() if isinstance(e.origin.source, NoteFiles)}:
            with self._alone(0) as is_alone:
                if is_alone:
                    self._take_backlog(None, only=notes)

    def purge(self) -> None:
        """Leave no byte of what is gone from the sources."""
        if self._database.in_memory:  # The files are not ours to mend, so they go.
            self._database.clear()
            return
        with self._alone(_WAIT_TO_PURGE_SECONDS) as is_alone:
            if not is_alone:
                cause = "another process is writing the search index, which still holds the text"
                raise LockTimeoutError(
                    cause, "Run `mindpane search --rebuild`.", self._database.root
                )
            self._database.remove_other_versions()
            self._drop_lost()
            with self._database.transaction() as connection:
                gone = "key IN (SELECT key FROM backlog) AND key NOT IN (SELECT key FROM entries)"
                connection.execute(f"UPDATE documents SET live = FALSE WHERE {gone}")
                connection.execute(f"DELETE FROM index_cursors WHERE {gone}")
            # A killed writer may have left text that has no row in the shard that takes changes.
            sql = f"{_ONCE_HELD_WHAT_IS_GONE} UNION SELECT name FROM shards WHERE size < ?"
            self._copy(
                [name for (name,) in self._database.rows(sql, shard_writer.TAKES_CHANGES_BELOW)]
            )

    @contextmanager
    def _alone(self, patience: float) -> Iterator[bool]:
        if self._database.in_memory:
            with failures():
                yield True
            return
        try:
            is_ours = self._lease.take(patience)
        except StoreError as problem:
            raise CacheError(str(problem), is_damage=False) from problem
        try:
            with failures():
                yield is_ours
            if is_ours:
                self._sweep()
        finally:
            self._lease.release()

    def _take_backlog(self, progress: Progress | None, only: set[int] | None = None) -> None:
        self._drop_lost()
        rows = [row for row in self._database.rows(_BACKLOG) if only is None or row[0] in only]
        reader = Reader(self._database)
        turns, entries = (
            {row[0]: row[-1] for row in rows},
            self._catalog.entries(r[:-1] for r in rows),
        )
        threads = 1
        if exceeds(entries, *_FOR_ONE_THREAD):
            threads = _THREADS
            tune_for_large_work()
        with closing(
            ShardWriter(self._index, threads, reuses=True, on_commit=reader.save)
        ) as writer:
            for key in (row[0] for row in rows if row[1] is None):
                _finish(writer, key, turns[key], 0, writer.next_id, None)
            for done, entry in enumerate(reading_ahead(entries), 1):
                content, first_id = reader.read(entry), writer.next_id
                part, start, earlier = self._earlier(entry.key, content)
                items = chain([earlier], items_of(content))
                for number, (first, text, is_last) in enumerate(chunks(items, start), part):
                    text = text._replace(heading=content.heading * is_last)
                    writer.add(text, entry.key, number, first)
                _finish(writer, entry.key, turns[entry.key], part, first_id, content.cursor)
                writer.commit_if_full(done / len(entries))
                if progress:
                    progress(done, len(entries))
            writer.commit()

    def _earlier(self, key: int, content: Content) -> tuple[int, int, list[Item]]:
        """The part in which a read from a cursor goes on, its first place, and what stays of it."""
        if not content.start:
            return 0, 0, []
        sql = """SELECT id, shard, part, first FROM documents WHERE key = ? AND live AND first < ?
            ORDER BY part DESC LIMIT 1"""
        for document, name, part, first in self._database.rows(sql, key, content.start):
            if shard := self._index.shards().get(name):
                for _, address in shard.matching(with_ids([document])):
                    items = Text.stored(shard.searcher, address).items()
                    return part, first, items[: content.start - first]
        raise CacheError("a document on record is missing", is_damage=True)

    def _drop_lost(self) -> None:
        """What a lost shard held is read again."""
        for name in (name for name, shard in self._index.shards().items() if not shard):
            held = "SELECT DISTINCT key FROM documents WHERE shard = ? AND live"
            with self._database.transaction() as connection:
                connection.execute(f"REPLACE INTO backlog (key) {held}", [name])
                connection.execute(f"DELETE FROM index_cursors WHERE key IN ({held})", [name])
                connection.execute("DELETE FROM documents WHERE shard = ?", [name])
                connection.execute("DELETE FROM shards WHERE name = ?", [name])

    def _wasteful(self) -> list[str]:
        """Shards that are mostly dead and take no more changes, or small ones that are many."""
        sizes = self._database.rows(_SIZES)
        small = (
            [name for name, _, live in sizes if low <= live < high]
            for low, high in pairwise((0, *_SMALL))
        )
        closed = shard_writer.TAKES_CHANGES_BELOW
        dead = [name for name, size, live in sizes if not live or size >= max(closed, 2 * live)]
        many = next((names for names in small if len(names) >= _TOO_MANY_SMALL), [])
        return sorted({*dead, *many})

    def _copy(self, names: Iterable[str]) -> None:
        """Replace these shards with their live documents. No source is read for that."""
        if not names:
            return
        shards = self._index.shards()
        sql = "SELECT id, key, part, first FROM documents WHERE shard = ? AND live"
        with closing(
            ShardWriter(self._index, _THREADS, reuses=False, on_commit=lambda: None)
        ) as writer:
            for name in names:
                live = {document: rest for document, *rest in self._database.rows(sql, name)}
                if (shard := shards[name]) is None:
                    continue
                for document, address in reversed(shard.matching(Query.all_query())):
                    if document in live:
                        writer.add(Text.stored(shard.searcher, address), *live[document], live=True)
                        writer.record("UPDATE documents SET live = FALSE WHERE id = ?", document)
                writer.record("DELETE FROM documents WHERE shard = ?", name)
                writer.record("DELETE FROM shards WHERE name = ?", name)
            writer.commit()

    def _sweep(self) -> None:
        names = {name for (name,) in self._database.rows("SELECT name FROM shards")}
        with suppress(OSError):
            for path in self._index.directory.iterdir():
                if path.name not in names:
                    remove(path)


def _finish(
    writer: ShardWriter, key: int, turn: int, part: int, first_id: int, cursor: str | None
) -> None:
    """An entry's new documents take the place of its old ones, all at once."""
    sql = "UPDATE documents SET live = (id >= ?) WHERE key = ? AND part >= ?"
    writer.record(sql, first_id, key, part)
    writer.record("DELETE FROM backlog WHERE turn = ?", turn)
    if cursor:
        writer.record("REPLACE INTO index_cursors VALUES (?, ?)", key, cursor)
    else:
        writer.record("DELETE FROM index_cursors WHERE key = ?", key)
