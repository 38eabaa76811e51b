"""Who wrote each line of a file: by the agents' logs, else by our history, else by git."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.tables.file_uses import FileUses
from mindpane_store.activity.catalog.tracker import packed
from mindpane_store.activity.writes import IN_MEMORY, FileCall, Write
from mindpane_store.files.journal import Journal
from mindpane_store.steering.instructions.credit import (
    LOG,
    Credit,
    by_git,
    by_history,
    kept_lines,
    lines_of,
    matcher,
)

EVERY_LINE = "\n"
_SHORTEST_PIECE = 8  # Of a line, in characters: a shorter one could be there by chance.
_LONGEST_QUOTE = 200
_USES = """SELECT key, max(is_write), min(coalesce(time, 0)) FROM file_uses
    WHERE path IN (SELECT value FROM json_each(?)) GROUP BY key"""
Calls = list[tuple[Write, Credit]]


class Line(NamedTuple):
    number: int
    text: str
    credit: Credit

    def as_json(self) -> dict[str, Any]:
        return {"line": self.number, "text": self.text} | self.credit.as_json()


class Blame(NamedTuple):
    """`removed` says who took out each line that the file no longer has, where that is known."""

    lines: list[Line]
    removed: dict[str, Credit]


def calls_on(catalog: Catalog, names: Collection[str], readers: Collection[str]) -> Calls:
    """Return what the logs show being done to the file that has these paths, oldest first."""

    def in_sessions(listing: Listing, keys: list[int]) -> Iterator[tuple[Write, Credit]]:
        for key, row in listing.summaries(keys, Filters()).items():
            asked, time, transcript = None, row.created_at, listing.read_entry(key)
            for place, message in enumerate(transcript.messages if transcript else ()):
                time = message.timestamp.timestamp() if message.timestamp else time
                if message.role == "user" and message.content.strip():
                    asked = " ".join(message.content[: 4 * _LONGEST_QUOTE].split())[:_LONGEST_QUOTE]
                credit = Credit(row.source, time, LOG, row.id, place, asked)
                for call in (FileCall(call, row.project) for call in message.tool_calls):
                    effects = call.effects(names, is_reader=row.source in readers)
                    yield from ((write, credit) for write in effects)

    def find(listing: Listing) -> Calls:
        catalog.update(catalog.behind(FileUses))
        uses = catalog.database.rows(_USES, json.dumps([IN_MEMORY, *map(packed, names)]))
        calls = list(in_sessions(listing, [key for key, is_write, _ in uses if is_write]))
        # A read matters only to a later write of the whole file, which may keep what was read.
        last = max((credit.time or 0 for write, credit in calls if write.old is None), default=-1)
        calls += in_sessions(listing, [key for key, wrote, at in uses if not wrote and at <= last])
        return sorted(calls, key=lambda pair: pair[1].time or 0)

    return catalog.ask(find)


def blame(path: Path, text: str, journal: Journal, calls: Calls) -> Blame:
    lines = lines_of(text)
    ours, removed = by_history(journal, lines)
    committed = by_git(path, lines) if lines else []
    # Git keeps whole seconds.
    since = [
        min(mine.time or float("inf"), (theirs.time or float("inf")) + 1)
        for mine, theirs in zip(ours, committed, strict=True)
    ]
    logs = _Replay(text, since)
    for write, credit in calls:
        logs.apply(write, credit)
    found = []
    for place, (mine, theirs) in enumerate(zip(ours, committed, strict=True)):
        logged = logs.credits.get(place)
        if logged and mine.author and (mine.time or 0) > (logged.time or 0):
            logged = None  # It was typed again since.
        known = (credit for credit in (logged, mine, theirs) if credit and credit.author)
        found.append(
            Line(place + 1, lines[place], next(known, mine if mine.evidence else Credit()))
        )
    return Blame(found, {line: c for line, c in removed.items() if c.author} | logs.removed)


class _Replay:
    """Credits lines by replaying calls in order. `since` is when each line was first seen."""

    def __init__(self, text: str, since: list[float]) -> None:
        self._text, self._lines, self._since = text, lines_of(text), since
        self._counts = Counter(self._lines)
        self._present: set[int] = set()  # Seen in the file by a call, so no later one's work.
        self._last_seen = ""
        self.credits: dict[int, Credit] = {}
        self.removed: dict[str, Credit] = {}

    def apply(self, write: Write, credit: Credit) -> None:
        if write.shown:
            self._last_seen = write.shown
            self._present |= {
                n for n, x in enumerate(self._lines) if x.strip() and x in write.shown
            }
        elif write.old is None:
            self._replace_all(lines_of(write.new), credit)
            self._last_seen = write.new
        else:
            old, new = self._whole_lines(write.old, write.new)
            self._edit(lines_of(old), lines_of(new), credit)

    def _replace_all(self, new: list[str], credit: Credit) -> None:
        """Apply a write of the whole file, crediting only the lines that it added."""
        places = {place for _, place in self._placed(new)}
        added = {p for p in places - self._present if self._since[p] > (credit.time or 0)}
        written = [p for p in sorted(places) if self._lines[p].strip()]
        for place in added:
            after = next((p for p in written if p >= place), written[-1] if written else place)
            if after in added:  # A blank line goes with the text after it.
                self.credits[place] = credit
        self.credits = {place: one for place, one in self.credits.items() if place in places}
        self._present = places
        seen = (x.partition("\t")[2] or x.partition("→")[2] or x for x in lines_of(self._last_seen))
        self.removed |= dict.fromkeys(set(seen) - set(new), credit)
        if not new:
            self.removed[EVERY_LINE] = credit

    def _edit(self, old: list[str], new: list[str], credit: Credit) -> None:
        kept = {place for _, place in kept_lines(old, new)}
        for own, place in self._placed(new):
            if own not in kept:
                self.credits[place] = credit
            self._present.add(place)
        for line in set(old) - set(new):
            self.removed[line] = credit
            if self._counts[line] == 1:  # If it is there now, someone put it back.
                self.credits.pop(place := self._lines.index(line), None)
                self._present.discard(place)

    def _whole_lines(self, old: str, new: str) -> tuple[str, str]:
        """Extend an edit that starts or ends within a line to whole lines."""
        if not old or len(new.strip()) < _SHORTEST_PIECE or self._text.count(new) != 1:
            return old, new
        before, _, after = self._text.partition(new)
        head, tail = before.rpartition("\n")[2], after.partition("\n")[0] * (new[-1] != "\n")
        return head + old + tail, head + new + tail

    def _placed(self, written: list[str]) -> Iterator[tuple[int, int]]:
        """Pair written lines with the file's. A run counts only if one of its lines is unique."""
        for start, begin, size in matcher(written, self._lines).get_matching_blocks():
            run = self._lines[begin : begin + size]
            if size == len(self._lines) or any(x.strip() and self._counts[x] == 1 for x in run):
                yield from ((start + n, begin + n) for n in range(size))
