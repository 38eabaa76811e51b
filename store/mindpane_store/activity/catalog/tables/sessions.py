"""The catalogue's own row for each session and each note."""

from collections.abc import Iterator
from sqlite3 import Connection

from mindpane_store.activity.catalog.table import Row, Rows, Table
from mindpane_store.activity.catalog.tracker import packed
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.text.unicode import well_formed

_LONGEST_TITLE = 500


def title_of(transcript: Transcript, tally: Tally) -> str:
    return well_formed(tally.title(transcript)[:_LONGEST_TITLE])


class Summaries(Table):
    """Fills the tables `sessions` and `notes`. Most queries join them, so `schema.sql` has them."""

    name = "sessions"
    takes_notes = True

    def last_rows(self) -> Iterator[Row]:
        read, tally, origin = self.transcript, self.tally, self.entry.origin
        first = origin.id, well_formed(read.id), title_of(read, tally)
        project, damaged, path = well_formed(read.project), bool(read.problems), packed(read.path)
        created, updated = tally.time_span(read)
        if isinstance(origin.source, NoteFiles):
            yield "notes", *first, project, tally.count, updated, damaged, path
            return
        yield (
            *("sessions", *first, well_formed(read.model), project, well_formed(read.agent)),
            *(tally.count, created, updated, damaged, read.archived, read.pinned, path),
            *(read.parent and well_formed(read.parent), read.unknown_records),
        )

    @classmethod
    def save(cls, connection: Connection, new: Rows) -> None:
        for table, *row in new.rows:
            connection.execute(
                f"REPLACE INTO {table} VALUES (?{', ?' * len(row)})", (new.key, *row)
            )
