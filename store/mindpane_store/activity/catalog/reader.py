"""Read entries, and keep a row for each. The index takes their text from the same pass."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mindpane_store import system
from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.tracker import packed
from mindpane_store.files import disk
from mindpane_store.files.erased import Erased
from mindpane_store.files.fingerprints import Fingerprint
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import SessionSource, Transcript
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.text.unicode import well_formed

_LONGEST_TITLE = 500
_ROWS_IN_A_COMMIT = 1000
_READ_AHEAD = 32


class Entry(NamedTuple):
    """`cursor` is from the last read by whoever asks for this one."""

    key: int
    origin: Origin
    address: str
    fingerprint: Fingerprint
    cursor: str | None


class Content:
    """A session's messages or a note's lines, from place `start`. The rest follows from them."""

    def __init__(
        self, start: int, batches: Iterable[list[Message]] = (), heading: str = ""
    ) -> None:
        self.start, self.batches, self.heading = start, batches, heading
        self.project = ""  # As far as it is known yet.
        self.cursor: str | None = None


def read_safely(
    source: SessionSource,
    address: str,
    cursor: Any = None,
    read: Callable[[str, Any], Transcript] | None = None,
    *,
    erased: Erased | None = None,
) -> Transcript:
    """A session on which its source fails is damaged, and stops no other."""

    def guarded(messages: Iterable[Message]) -> Iterator[Message]:
        try:
            yield from messages
        except Exception as error:
            transcript.cursor = None
            transcript.problems.append(failure(error))

    def failure(error: Exception) -> str:
        return (
            f"{address}: cannot be read ({error!r}). Tell the maker of the {source.title} source."
        )

    try:
        transcript = (read or source.read)(address, cursor)
    except Exception as error:
        return Transcript(os.path.basename(address), address, problems=[failure(error)])
    transcript.messages = guarded(transcript.messages)
    if erased and erased.scrubber:
        transcript.messages = _without(erased.scrubber.text, transcript, transcript.messages)
    return transcript


def _without(
    scrub: Callable[[str], str], transcript: Transcript, messages: Iterable[Message]
) -> Iterator[Message]:
    transcript.project = scrub(transcript.project)
    for message in messages:
        yield message.with_texts(scrub)
    # A cursor holds what was read of the session as a whole, such as its title.
    if scrub(kept := json.dumps(transcript.cursor)) != kept:
        transcript.cursor = None
    for name in ("title", "project", "agent", "branch"):
        setattr(transcript, name, scrub(getattr(transcript, name)))


def reading_ahead(entries: Sequence[Entry]) -> Iterator[Entry]:
    """The same entries, while the disk fetches the files of the next few."""
    for place, entry in enumerate(entries):
        if not place % _READ_AHEAD:
            for later in entries[place + _READ_AHEAD : place + 2 * _READ_AHEAD]:
                if os.path.isabs(later.address):
                    system.prefetch(later.address, MEBIBYTE)
        yield entry


def exceeds(entries: Sequence[Entry], count: int, size: int) -> bool:
    """Whether there is more to read than so many entries, or bytes in files."""
    files = (disk.signature(entry.address) for entry in entries if not entry.cursor)
    return len(entries) > count or sum(found[2] for found in files if found) > size


class Reader:
    """For one run of reads. Rows are saved in batches, so call `save` at its end."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved: list[tuple[str, tuple[object, ...], Entry, str | None]] = []

    def read(self, entry: Entry) -> Content:
        if len(self._unsaved) >= _ROWS_IN_A_COMMIT:
            self.save()
        source = entry.origin.source
        if isinstance(source, NoteFiles):
            return self._note(entry, source)
        cursor, *tallied = json.loads(entry.cursor) if entry.cursor else [None]
        transcript = read_safely(source, entry.address, cursor, erased=self._database.erased)
        tally = Tally(transcript.start, *tallied) if transcript.start else Tally()
        content = Content(transcript.start)
        content.batches = self._session(entry, transcript, tally, content)
        return content

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, []
        if not unsaved:
            return
        described = "UPDATE entries SET described = ?, cursor = ? WHERE key = ?"
        with self._database.transaction() as connection:
            for table, row, entry, cursor in unsaved:
                # Another process may have found it gone meanwhile.
                if connection.execute(described, (entry.fingerprint, cursor, entry.key)).rowcount:
                    sql = f"REPLACE INTO {table} VALUES (?, ?{', ?' * len(row)})"
                    connection.execute(sql, (entry.key, entry.origin.id, *row))

    def _session(
        self, entry: Entry, transcript: Transcript, tally: Tally, content: Content
    ) -> Iterator[list[Message]]:
        for batch in tally.batches(transcript.messages):
            content.project = transcript.project
            yield batch
        content.heading = well_formed(tally.title(transcript)[:_LONGEST_TITLE])
        if transcript.cursor is not None:
            content.cursor = json.dumps([transcript.cursor, tally.prompt, tally.first, tally.last])
        row = (
            well_formed(transcript.id),
            content.heading,
            *map(well_formed, (transcript.model, transcript.project, transcript.agent)),
            tally.count,
            *tally.time_span(transcript),
            bool(transcript.problems),
            transcript.archived,
            transcript.pinned,
            packed(transcript.path),
            transcript.parent and well_formed(transcript.parent),
            transcript.unknown_records,
        )
        self._unsaved.append(("sessions", row, entry, content.cursor))

    def _note(self, entry: Entry, files: NoteFiles) -> Content:
        note, modified = files.read(entry.address), 0.0
        with suppress(OSError):
            modified = os.stat(entry.address).st_mtime
        text, title = map(self._database.erased.text, (note.text, note.title))
        lines, title = text.split("\n"), well_formed(title[:_LONGEST_TITLE])
        row = (
            *map(well_formed, (note.id, title, note.project)),
            *(len(lines), modified, bool(note.problems), packed(entry.address)),
        )
        self._unsaved.append(("notes", row, entry, None))
        # A note is also found by its file's name.
        heading = well_formed(f"{title} {os.path.basename(entry.address)[:-3]}")
        return Content(0, [[Message("", line) for line in lines]], heading)
