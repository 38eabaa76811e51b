"""Write the rows of the `Documents` table into shards, one process at a time."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count, pairwise

from tantivy import Query

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.database import CacheError, remove
from mindpane_store.activity.catalog.table import Entry, Row, Rows
from mindpane_store.activity.catalog.tables.sessions import Summaries
from mindpane_store.activity.search import shard_writer
from mindpane_store.activity.search.documents import Documents, Item, Parts, Text, with_ids
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.shard import failures
from mindpane_store.activity.search.shard_writer import ShardWriter
from mindpane_store.errors import LockTimeoutError, StoreError
from mindpane_store.files.lease import Lease
from mindpane_store.files.progress import Progress
from mindpane_store.limits import MEBIBYTE
from mindpane_store.state.memory.note_files import NoteFiles

# Another writer is probably doing the same work, so wait about as long as that would take.
_WAIT_PER_ENTRY_SECONDS = 0.002
_WAIT_TO_PURGE_SECONDS = 30.0
# So many small shards of one size are copied into one. With two sizes, most copies are short.
_SMALL, _TOO_MANY_SMALL = (3 * MEBIBYTE, 24 * MEBIBYTE), 8

_SIZES = """SELECT name, size, (SELECT total(size) FROM documents WHERE shard = name AND live = 1)
    FROM shards"""
_HAS_DEAD_SHARD = """SELECT 1 FROM shards
    WHERE NOT EXISTS (SELECT 1 FROM documents WHERE shard = name AND live = 1)"""
# A killed writer may have left text that has no row in the shard that takes changes.
_MAY_HOLD_REMOVED_TEXT = """SELECT shard FROM documents WHERE key NOT IN (SELECT key FROM entries)
    UNION SELECT name FROM shards WHERE size < ?"""
# An entry's new documents replace its old ones all at once, unless it was removed meanwhile.
_REPLACE_PARTS = """UPDATE documents SET live = id >= ? AND key IN (SELECT key FROM entries)
    WHERE key = ? AND part >= ?"""


class IndexWriter:
    def __init__(self, catalog: Catalog, index: Index) -> None:
        self._catalog, self._index, self._database = catalog, index, index.database
        self._lease = Lease(self._database.directory / "lock")
        self._was_busy = False

    def rejoin(self) -> None:
        """Return from the copy in memory to the shared cache, once the other writer is done."""
        if self._was_busy and not self._lease.is_held():
            self._was_busy = False
            self._database.reopen()

    def backlog(self) -> list[Entry]:
        return self._catalog.behind(Documents)

    def update(self, progress: Progress | None = None) -> None:
        self._index.forget_missing()
        behind = len(self.backlog())
        if behind or not all(self._index.shards().values()) or self._database.rows(_HAS_DEAD_SHARD):
            with self._alone(behind * _WAIT_PER_ENTRY_SECONDS) as is_alone:
                if not is_alone:
                    self._was_busy = True
                    self._database.move_to_memory()
                    self._catalog.tracker.scan()
                self._take_backlog(progress)
                self._copy(self._wasteful())

    def update_notes(self) -> None:
        """Index only the notes, which are few and need not wait for a large build."""
        self._index.forget_missing()
        if notes := {e.key for e in self.backlog() if isinstance(e.origin.source, NoteFiles)}:
            with self._alone(0) as is_alone:
                if is_alone:
                    self._take_backlog(None, only=notes)

    def purge(self) -> None:
        """Rewrite the shards that still hold text of removed sessions or notes."""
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
            rows = self._database.rows(_MAY_HOLD_REMOVED_TEXT, shard_writer.TAKES_CHANGES_BELOW)
            self._copy([name for (name,) in rows])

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
        begun: dict[int, tuple[int, int, Iterator[int]]] = {}  # First id, first part, next parts.

        def write(piece: Rows) -> None:
            key, rows = piece.key, piece.rows
            if piece.is_first:
                part = 0
                if piece.start:
                    part, first, earlier = self._earlier(key, piece.start)
                    rows = [*_joined(first, earlier, rows[0][1]), *rows[1:]]
                begun[key] = writer.next_id, part, count(part)
            first_id, part, numbers = begun[key]
            for row in rows:
                writer.add(key, next(numbers), *row)
            if piece.is_last:
                del begun[key]
                writer.record(_REPLACE_PARTS, first_id, key, part)
                writer.record(*piece.cursor_update())

        entries = self._catalog.behind(Documents, keys=only)
        for entry in entries:  # If this read fails, the session's row must say so, to be retried.
            entry.cursors[Summaries] = entry.cursors[Documents]
        with closing(ShardWriter(self._index, reuses=True)) as writer:
            self._catalog.update(entries, progress, stream=write)
            writer.commit()

    def _earlier(self, key: int, start: int) -> tuple[int, int, list[Item]]:
        """Return the part that a read from `start` continues, its first place and its messages."""
        sql = """SELECT id, shard, part, first FROM documents WHERE key = ? AND live AND first < ?
            ORDER BY part DESC LIMIT 1"""
        for document, name, part, first in self._database.rows(sql, key, start):
            if shard := self._index.shards().get(name):
                for _, address in shard.matching(with_ids([document])):
                    items = Text.stored(shard.searcher, address).items()
                    return part, first, items[: start - first]
        raise CacheError("a document on record is missing", is_damage=True)

    def _drop_lost(self) -> None:
        """Forget the shards that do not open, so that their entries are read again."""
        for name in (name for name, shard in self._index.shards().items() if not shard):
            held = "SELECT DISTINCT key FROM documents WHERE shard = ? AND live"
            with self._database.transaction() as connection:
                sql = f"REPLACE INTO cursors (key, name) SELECT key, ? FROM ({held})"
                connection.execute(sql, [Documents.name, name])
                connection.execute("DELETE FROM documents WHERE shard = ?", [name])
                connection.execute("DELETE FROM shards WHERE name = ?", [name])

    def _wasteful(self) -> list[str]:
        """List the shards to compact: full ones that are mostly dead, and many small ones."""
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
        with closing(ShardWriter(self._index, reuses=False)) as writer:
            for name in names:
                live = {document: rest for document, *rest in self._database.rows(sql, name)}
                if (shard := shards[name]) is None:
                    continue
                for document, address in reversed(shard.matching(Query.all_query())):
                    if document in live:
                        text = Text.stored(shard.searcher, address)
                        key, part, first = live[document]
                        writer.add(key, part, first, text, text.fields(), live=True)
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


def _joined(first: int, earlier: list[Item], new: Text) -> list[Row]:
    """Return the rows for a part's earlier messages followed by new ones."""
    parts = Parts(first)
    return [*parts.add([*earlier, *new.items()]), parts.close(new.heading)]
