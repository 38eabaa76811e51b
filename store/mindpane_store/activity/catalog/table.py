"""A derived table: a name, a version, and a function from a session's new messages to rows."""

from collections.abc import Callable, Iterable
from functools import partial
from sqlite3 import Connection
from typing import Any, ClassVar, NamedTuple

from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.files.fingerprints import Fingerprint
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import SessionSource, Transcript
from mindpane_store.model.sessions.transcript import Tally

Row = tuple[Any, ...]
Read = Callable[[str, Any], Transcript]  # From an address and a cursor.

_SET_CURSOR = """UPDATE cursors SET cursor = ?1, is_behind = ?2 IS NOT
    (SELECT fingerprint FROM entries WHERE key = ?3) WHERE key = ?3 AND name = ?4"""


class Entry(NamedTuple):
    """A session or a note, with the cursor of each table that is behind it."""

    key: int
    origin: Origin
    address: str
    fingerprint: Fingerprint
    cursors: "dict[type[Table], str | None]"


class Rows(NamedTuple):
    """What one read of an entry gave one table. The rows replace those from place `start` on.

    A long session's rows come in several pieces, of which the last has the cursor.
    """

    table: "type[Table]"
    key: int
    fingerprint: Fingerprint
    start: int
    rows: list[Row]
    cursor: str | None = None
    is_first: bool = True
    is_last: bool = True

    def cursor_update(self) -> Row:
        """Return the SQL and the values that record this read. A later change stays behind."""
        fingerprint = self.fingerprint if self.is_last else None  # So does an unfinished read.
        return _SET_CURSOR, self.cursor, fingerprint, self.key, self.table.name


class Table:
    """An instance turns one read of one entry into rows, perhaps in a worker process.

    `schema` has the statements that create the SQL table `name`, whose first columns are `key`
    and `place`. Raising `version` rebuilds this table and no other.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    schema: ClassVar[tuple[str, ...]] = ()
    insert: ClassVar[str] = ""  # By default, of two rows with one primary key the first stays.
    takes_notes: ClassVar[bool] = False  # Each line of a note then comes as a message.
    rows_in_a_piece: ClassVar[int] = 20_000  # It bounds the memory that a huge log takes.
    is_streamed: ClassVar[bool] = False  # Its rows go to the caller's `stream`, and not to SQL.

    def __init__(self, entry: Entry, transcript: Transcript, tally: Tally) -> None:
        self.entry, self.transcript, self.tally = entry, transcript, tally

    def rows(self, place: int, messages: list[Message]) -> Iterable[Row]:
        """Yield rows, without the key, for the next messages. The first of them is at `place`."""
        return ()

    def last_rows(self) -> Iterable[Row]:
        """Yield the rows that need the whole read. `transcript` and `tally` are now complete."""
        return ()

    @classmethod
    def reader(cls, origin: Origin, source: SessionSource) -> Read:
        """Return the function that reads a session. Tables that return the same share a read."""
        return source.read

    @classmethod
    def save(cls, connection: Connection, new: Rows) -> None:
        """Replace the entry's rows from place `new.start` on."""
        if new.is_first:
            sql = f"DELETE FROM {cls.name} WHERE key = ? AND place >= ?"
            connection.execute(sql, (new.key, new.start))
        if new.rows:
            marks = ", ?" * len(new.rows[0])
            sql = cls.insert or f"INSERT OR IGNORE INTO {cls.name} VALUES (?{marks})"
            connection.executemany(sql, [(new.key, *row) for row in new.rows])

    @classmethod
    def install(cls, database: Database) -> None:
        """Create the table, behind every entry, unless this version of it exists."""
        name = cls.name
        version = partial(database.value, "SELECT version FROM tables WHERE name = ?", name)
        if version() == cls.version:
            return
        with database.transaction() as connection:
            if version() == cls.version:  # Another process was first.
                return
            if cls.schema:
                trigger = f"""CREATE TRIGGER IF NOT EXISTS remove_{name} AFTER DELETE ON entries
                    BEGIN DELETE FROM {name} WHERE key = old.key; END"""
                for sql in (f"DROP TABLE IF EXISTS {name}", *cls.schema, trigger):
                    connection.execute(sql)
            connection.execute("REPLACE INTO tables VALUES (?, ?)", (name, cls.version))
            connection.execute(
                "REPLACE INTO cursors (key, name) SELECT key, ? FROM entries", [name]
            )
