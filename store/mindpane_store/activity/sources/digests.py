"""A session in a few lines: what was asked, done and left open. Each is kept until it changes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.activity.catalog.tracker import unpacked
from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions.summary import SessionSummary
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.text.masking import redact

if TYPE_CHECKING:
    from mindpane_store.activity.authorship.commits import Commit

_READ_WHOLE_BELOW = 16 * MEBIBYTE  # Of a larger log, only the end is read.
_ENTRY = """SELECT key, origin, address, fingerprint, cursor, lines
    FROM entries JOIN cursors USING (key) LEFT JOIN digests USING (key)
    WHERE key = ? AND name = 'sessions'"""
_SAVE = "REPLACE INTO digests SELECT key, ? FROM entries WHERE key = ? AND fingerprint = ?"


def digest_of(
    database: Database,
    listing: Listing,
    row: SessionSummary,
    head: str,
    commits: Callable[[], list[Commit] | None],
) -> dict[str, str]:
    """Return the session's digest, with secrets masked. A new `head` may mean new commits.

    `commits` returns None while they cannot be told. The digest then has only those in the log.
    """
    for key, origin, address, fingerprint, cursor, saved in database.rows(
        _ENTRY, listing.key(row.id)
    ):
        lines: dict[str, str] = json.loads(saved or "{}")
        if lines.pop("head", None) == head:
            return lines
        if not isinstance(source := listing.origins[origin].source, NoteFiles):
            from mindpane_store.activity.handoff import digest  # Most briefs have no need of it.

            is_large = (disk.signature(unpacked(address)) or (0, 0, 0))[2] > _READ_WHOLE_BELOW
            start = json.loads(cursor)[0] if cursor and is_large else None
            transcript = read_safely(source, unpacked(address), start, erased=database.erased)
            messages = [*transcript.messages]
            prompt = next((one.content for one in messages if one.role == "user"), "")
            # A title that is not the prompt's start was written to say what the work was.
            is_echo = not transcript.start and prompt.split()[:3] == row.title.split()[:3]
            made = commits()
            lines = digest(messages, row.project, "" if is_echo else row.title, made or ())
            lines |= {"Branch": redact(transcript.branch)} if lines and transcript.branch else {}
            if made is not None:
                with database.transaction() as connection:
                    saved = json.dumps(lines | {"head": head})
                    connection.execute(_SAVE, (saved, key, fingerprint))
            return lines
    return {}
