"""Who wrote each line of a file: by the agents' logs, else by our history, else by git."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.activity.authorship.edits import Checkouts, edits_named
from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.tables.edits import Edits
from mindpane_store.activity.catalog.tables.file_uses import FileUses
from mindpane_store.activity.catalog.tracker import packed
from mindpane_store.activity.writes import IN_MEMORY, FileCall, Write
from mindpane_store.files.journal import Journal
from mindpane_store.steering.instructions.committed import Committed, committed
from mindpane_store.steering.instructions.credit import LOG, Credit, by_history, lines_of
from mindpane_store.steering.instructions.replay import Replay

_READERS = """SELECT DISTINCT key FROM file_uses WHERE NOT is_write AND coalesce(time, 0) <= ?
    AND path IN (SELECT value FROM json_each(?))"""
Calls = list[tuple[Write, Credit]]


class Line(NamedTuple):
    number: int
    text: str
    credit: Credit

    def as_json(self) -> dict[str, Any]:
        return {"line": self.number, "text": self.text} | self.credit.as_json()


class Blame(NamedTuple):
    """Who wrote each line of a file, and who took out each `removed` line, where that is known."""

    lines: list[Line]
    removed: dict[str, Credit]


class BlamedFile(NamedTuple):
    """A file to blame, with all the `paths` that lead to it and the agents that load it."""

    path: Path
    text: str
    paths: Collection[str]
    readers: Collection[str]


def blame(catalog: Catalog, file: BlamedFile, journal: Journal) -> Blame:
    lines = lines_of(file.text)
    (ours, removed), git = by_history(journal, lines), committed(file.path, lines)
    calls = catalog.ask(lambda listing: _calls(catalog, listing, file, git))
    # Git keeps whole seconds.
    since = [
        min(mine.time or float("inf"), (theirs.time or float("inf")) + 1)
        for mine, theirs in zip(ours, git.credits, strict=True)
    ]
    logs = Replay(file.text if calls else "", since, git.times)
    for write, credit in calls:
        logs.apply(write, credit)
    found, unknown = [], Credit()
    for place, (mine, theirs) in enumerate(zip(ours, git.credits, strict=True)):
        logged = logs.credits.get(place)
        if logged and mine.author and (mine.time or 0) > (logged.time or 0):
            logged = None  # It was typed again since.
        credit = logged if logged and logged.author else mine
        if not credit.author:
            credit = theirs if theirs.author else mine if mine.evidence else unknown
        found.append(Line(place + 1, lines[place], credit))
    return Blame(found, {line: c for line, c in removed.items() if c.author} | logs.removed)


def _calls(catalog: Catalog, listing: Listing, file: BlamedFile, git: Committed) -> Calls:
    """Return what the logs show being done to the file, oldest first."""
    for table in (Edits, FileUses):
        catalog.update(catalog.behind(table))
    calls = [*_writes(catalog, listing, file, git)]
    # A read matters only to a later write of the whole file, which may keep what was read. In code
    # that has been committed since, git already says which lines were there.
    last = max((credit.time or 0 for write, credit in calls if write.old is None), default=-1)
    last_commit = max((time for time in git.times if time != float("inf")), default=-1)
    if last > (-1 if file.readers else last_commit):
        rows = catalog.database.rows(_READERS, last, json.dumps([*map(packed, file.paths)]))
        calls = [*_reads(listing, [key for (key,) in rows], file.paths), *calls]
    return sorted(calls, key=lambda pair: (pair[1].time or 0, pair[1].message or 0))


def _writes(
    catalog: Catalog, listing: Listing, file: BlamedFile, git: Committed
) -> Iterator[tuple[Write, Credit]]:
    edits = edits_named(catalog.database, [IN_MEMORY, *file.paths, *git.names])
    sessions = listing.summaries([*{edit.key for edit in edits}], Filters())
    # Many projects have the same lines in their instructions, so a folder that is gone is no guide.
    checkouts = git.top and Checkouts(git.top, with_gone=not file.readers)
    paths = {
        path
        for path in {edit.path for edit in edits} - {IN_MEMORY}
        if path in file.paths
        or os.path.realpath(path) in file.paths
        or (checkouts and any(checkouts.holds(path, name) for name in git.names))
    }
    for edit in edits:
        row = sessions.get(edit.key)
        if row and (edit.path in paths if edit.path else row.source in file.readers):
            credit = Credit(row.source, edit.time, LOG, row.id, edit.place, edit.asked)
            yield Write(edit.old, edit.new), credit


def _reads(
    listing: Listing, keys: list[int], paths: Collection[str]
) -> Iterator[tuple[Write, Credit]]:
    for key, row in listing.summaries(keys, Filters()).items():
        time, transcript = row.created_at, listing.read_entry(key)
        for place, message in enumerate(transcript.messages if transcript else ()):
            time = message.timestamp.timestamp() if message.timestamp else time
            for call in message.tool_calls:
                if shown := FileCall(call, row.project).shown(paths):
                    yield Write(shown=shown), Credit(time=time, message=place)
