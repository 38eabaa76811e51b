"""A session in a few lines: what was asked, done and left open. Each is kept until it changes."""

import json
from typing import Any

from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.activity.catalog.tracker import unpacked
from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions.summary import SessionSummary
from mindpane_store.state.memory.note_files import NoteFiles

_READ_WHOLE_BELOW = 16 * MEBIBYTE  # Of a larger log, only the end is read.
_ENTRY = """SELECT key, origin, address, fingerprint, cursor, lines
    FROM entries JOIN cursors USING (key) LEFT JOIN digests USING (key)
    WHERE key = ? AND name = 'sessions'"""
_SAVE = "REPLACE INTO digests SELECT key, ? FROM entries WHERE key = ? AND fingerprint = ?"


def digest_of(database: Database, listing: Listing, row: SessionSummary) -> list[str]:
    """Return the session's digest, with secrets masked."""
    lines: Any = "[]"
    for key, origin, address, fingerprint, cursor, lines in database.rows(
        _ENTRY, listing.key(row.id)
    ):
        if lines is None and not isinstance(source := listing.origins[origin].source, NoteFiles):
            from mindpane_store.activity.handoff import digest  # Most briefs have no need of it.

            is_large = (disk.signature(unpacked(address)) or (0, 0, 0))[2] > _READ_WHOLE_BELOW
            start = json.loads(cursor)[0] if cursor and is_large else None
            transcript = read_safely(source, unpacked(address), start, erased=database.erased)
            goal = row.title if transcript.start else ""
            lines = json.dumps(digest([*transcript.messages], row.project, goal))
            with database.transaction() as connection:
                connection.execute(_SAVE, (lines, key, fingerprint))
    return list(json.loads(lines))
