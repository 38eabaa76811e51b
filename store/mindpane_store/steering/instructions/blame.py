"""Who wrote each line of a file: by the agents' logs, else by our history, else by git."""

import json
import os
import re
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
from mindpane_store.activity.git import git
from mindpane_store.activity.writes import IN_MEMORY, FileCall, Write
from mindpane_store.files.journal import Journal
from mindpane_store.steering.instructions.credit import (
    GIT,
    LOG,
    Credit,
    by_history,
    kept_lines,
    lines_of,
)
from mindpane_store.steering.instructions.replay import Replay

_READERS = """SELECT DISTINCT key FROM file_uses WHERE NOT is_write AND coalesce(time, 0) <= ?
    AND path IN (SELECT value FROM json_each(?))"""
Calls = list[tuple[Write, Credit]]
_LINE = re.compile(
    r"(?m)^author (.*)\n.*\nauthor-time (\d{1,10})\n(?:.*\n){3}committer-time (\d{1,10})\n"
    r'(?:[^\t].*\n)*?filename "?(.*?)"?\n\t\ufeff?(.*?)\r?$'
)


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


class Committed(NamedTuple):
    """Who last committed each line of a file, and when. `names` are its paths in the repository."""

    credits: list[Credit]
    times: list[float]
    top: Path | None
    names: set[str]


def committed(path: Path, lines: list[str]) -> Committed:
    """Blame the last commit and not the working tree, so that no filter of the repository runs."""
    real = Path(os.path.realpath(path))
    top = next((folder for folder in real.parents if os.path.lexists(folder / ".git")), None)
    name = real.relative_to(top).as_posix() if top else ""
    found = _blamed(top, name) if top and lines else []
    names = {name, *(row[3] for row in found)}
    if top and lines and not found:  # It may have been renamed since the last commit.
        names.update(_missing_files(top))
    rows = {new: found[old] for old, new in kept_lines([row[4] for row in found], lines)}
    each = [rows.get(place) for place in range(len(lines))]
    credits = [Credit(row[0], int(row[1]), GIT) if row else Credit() for row in each]
    # Git keeps whole seconds.
    times = [int(row[2]) + 1 if row else float("inf") for row in each]
    return Committed(credits, times, top, names if top else set())


def _blamed(top: Path, name: str) -> list[tuple[str, str, str, str, str]]:
    return _LINE.findall(git(top, "blame", "--no-textconv", "--line-porcelain", "HEAD", "--", name))


def _missing_files(top: Path) -> list[str]:
    tracked = git(top, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")
    return [name for name in tracked if not os.path.lexists(f"{top}/{name}")]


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
