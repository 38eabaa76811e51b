"""Read one entry once, and turn it into rows for every table that is behind it."""

import json
import os
from collections.abc import Iterable, Iterator

from mindpane_store.activity.catalog.following import follow_moves
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.activity.catalog.table import Entry, Read, Row, Rows, Table
from mindpane_store.files.erased import Erased
from mindpane_store.files.moves import Move, recorded_moves
from mindpane_store.model.sessions.log import sharing_lines
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.state.memory.note_files import NoteFiles


def derive(entries: Iterable[Entry], erased: Erased) -> Iterator[Rows]:
    """Yield each entry's new rows. Tables with the same reader and cursor share its messages."""
    moves = recorded_moves()
    for entry in entries:
        yield from _derive(entry, erased, moves)


def _derive(entry: Entry, erased: Erased, moves: tuple[Move, ...]) -> Iterator[Rows]:
    source = entry.origin.source
    if isinstance(source, NoteFiles):
        yield from (Rows(t, entry.key, entry.fingerprint, 0, []) for t in _without_notes(entry))
        if tables := [table for table in entry.cursors if table.takes_notes]:
            yield from _feed(tables, entry, _read_note(source, entry.address, erased), Tally())
        return
    groups: dict[tuple[Read, str | None], list[type[Table]]] = {}
    for table, saved in entry.cursors.items():
        groups.setdefault((table.reader(entry.origin, source), saved), []).append(table)
    with sharing_lines():
        for (read, saved), tables in groups.items():
            cursor, *tallied = json.loads(saved or "[null]")
            transcript = read_safely(source, entry.address, cursor, read, erased=erased)
            follow_moves(transcript, source.folder, moves, in_calls=True)
            tally = Tally(transcript.start, *tallied) if transcript.start else Tally()
            yield from _feed(tables, entry, transcript, tally)


def _without_notes(entry: Entry) -> list[type[Table]]:
    return [table for table in entry.cursors if not table.takes_notes]


def _feed(
    tables: list[type[Table]], entry: Entry, read: Transcript, tally: Tally
) -> Iterator[Rows]:
    makers = [table(entry, read, tally) for table in tables]
    pieces = [Rows(table, entry.key, entry.fingerprint, read.start, []) for table in tables]
    for batch in tally.batches(_with_models(read)):
        for number, (maker, piece) in enumerate(zip(makers, pieces, strict=True)):
            piece.rows.extend(maker.rows(tally.count - len(batch), batch))
            if len(piece.rows) >= maker.rows_in_a_piece:
                yield piece._replace(is_last=False)
                pieces[number] = piece._replace(rows=list[Row](), is_first=False)
    state = [read.cursor, tally.prompt, tally.first, tally.last]
    cursor = None if read.cursor is None else json.dumps(state)
    for maker, piece in zip(makers, pieces, strict=True):
        piece.rows.extend(maker.last_rows())
        yield piece._replace(cursor=cursor)


def _with_models(transcript: Transcript) -> Iterator[Message]:
    """Give each reply the model that the session had when it was read, if it names none."""
    for message in transcript.messages:
        if message.usage and not message.model:
            message.model = transcript.model
        yield message


def _read_note(files: NoteFiles, path: str, erased: Erased) -> Transcript:
    note = files.read(path)
    lines = [Message("", line) for line in erased.text(note.text).split("\n")]
    title, problems = erased.text(note.title) or os.path.basename(path), [*map(str, note.problems)]
    return Transcript(note.id, path, lines, title=title, project=note.project, problems=problems)
