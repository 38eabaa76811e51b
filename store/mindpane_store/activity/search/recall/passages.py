"""Cut the best messages, with their neighbours, into passages that fit a budget."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any, NamedTuple

from mindpane_store.activity.search import snippets
from mindpane_store.activity.search.hit import Hit
from mindpane_store.activity.search.recall.candidates import Candidate, Unit
from mindpane_store.activity.search.recall.relevance import Scan, Scored
from mindpane_store.activity.search.request import Term
from mindpane_store.model.sessions.summary import Summary
from mindpane_store.text import tokens
from mindpane_store.text.parsing.dates import iso
from mindpane_store.text.quoting import labelled, one_line

_WITH_NEIGHBOURS = 6  # So many of the best messages get them, however they score.
_LINES_AROUND = 3
_LEAST_ROOM, _LEAST_EXCERPT = 30, 300


class Passage(NamedTuple):
    """`kind` is "session" or "note". `message` is the place of its best message or line, from 0.

    `matched` are the words for which it was chosen, as its text has them.
    """

    kind: str
    id: str
    title: str
    source: str
    project: str
    message: int
    timestamp: datetime
    text: str
    matched: list[str]
    summary: Summary

    @property
    def why(self) -> str:
        return f"matches {', '.join(self.matched)}" if self.matched else "is from that time"

    def as_json(self) -> dict[str, Any]:
        fields = self._asdict() | {"timestamp": iso(self.timestamp)}
        del fields["summary"]
        return fields

    def as_hit(self) -> Hit:
        terms = [Term(tuple(tokens.words(word)), is_open=True) for word in self.matched]
        shown, marks, _ = snippets.snippet(self.text, terms)
        in_title = snippets.highlights(self.title, terms)
        return Hit(*self[:4], shown, marks, in_title, self.message, self.summary)


def passages(best_first: list[Scored], scans: list[Scan], budget: int) -> list[Passage]:
    """Build passages from the best messages. Adjacent ones are joined, and rank as their best."""
    taken: dict[tuple[int, int], str] = {}
    room = budget

    def take(number: int, place: int, *, may_cut: bool) -> bool:
        nonlocal room
        if (number, place) not in taken:
            scan = scans[number]
            label, said = _label_and_text(scan.candidate.units[place])
            text = label + said
            # Only the best message may take most of the budget.
            if len(text) > (min(room - 1, budget // 2) if taken else room):
                size = min(room - 1, max(budget // 4, _LEAST_EXCERPT)) if taken else room
                if not may_cut or (taken and size < _LEAST_EXCERPT):
                    return False
                words = scan.words(range(place, place + 1))
                text = (label + _excerpt(said, words, max(1, size - len(label))))[:size]
            room -= len(text) + bool(taken)
            taken[number, place] = text
        return True

    bests = []
    for rank, (_, _, number, place) in enumerate(best_first):
        if taken and room < _LEAST_ROOM:
            break
        candidate, is_top = scans[number].candidate, rank < _WITH_NEIGHBOURS
        if take(number, place, may_cut=is_top or len(candidate.units[place].text) > budget // 2):
            bests.append((number, place))
            for side in _neighbours(candidate, place) if is_top or candidate.is_note else ():
                all(take(number, other, may_cut=not rank) for other in side)
    found = []
    for number, place in bests:
        if (number, place) in taken:
            run = _run(scans[number].candidate, place, {p for n, p in taken if n == number})
            text = "\n".join(taken.pop((number, other)) for other in run)
            found.append(_passage(scans[number], place, run, text))
    return found


def _neighbours(candidate: Candidate, place: int) -> list[list[int]]:
    """Return the places after and before a unit: one message, or some lines of its section."""
    units = candidate.units
    after, before = range(place + 1, len(units)), range(place - 1, -1, -1)
    if candidate.is_note:
        later = takewhile(lambda n: not units[n].text.startswith("#"), after)
        earlier = takewhile(lambda n: not units[n + 1].text.startswith("#"), before)
        return [list(islice(side, _LINES_AROUND)) for side in (later, earlier)]
    return [list(islice((n for n in side if not units[n].is_work), 1)) for side in (after, before)]


def _run(candidate: Candidate, place: int, taken: set[int]) -> list[int]:
    """Return the chosen units around this one, up to the first message that was not chosen."""

    def reach(side: range) -> Iterator[int]:
        return takewhile(lambda n: n in taken or candidate.units[n].is_work, side)

    sides = *reach(range(place, -1, -1)), *reach(range(place, len(candidate.units)))
    return sorted(taken.intersection(sides))


def _label_and_text(unit: Unit) -> tuple[str, str]:
    """Return a unit's label and its text, quoted so that it cannot imitate a label."""
    if not (role := one_line(unit.role)):
        return "> ", labelled("", unit.text)
    return f"[{role}] " if unit.is_work else f"{role}: ", labelled("", unit.text)


def _excerpt(text: str, words: list[str], size: int) -> str:
    """Return the piece of a long message that holds the most of the words."""
    flat = tokens.folded(text).lower()
    found = (re.finditer(word.replace(" ", r"\W+"), flat) for word in words)
    places = [[match.start() for match in islice(matches, 20)] for matches in found]

    def company(place: int) -> int:
        return sum(any(0 <= other - place < size // 2 for other in some) for some in places)

    best = max((place for some in places for place in some), key=company, default=0)
    start = max(0, min(tokens.unfolded_offsets(text, [best])[0] - size // 4, len(text) - size + 1))
    piece = ("…" if start else "") + text[start:]
    return piece if len(piece) <= size else piece[: size - 1].rstrip("\n") + "…"


def _passage(scan: Scan, place: int, run: list[int], text: str) -> Passage:
    row, unit = scan.candidate.summary, scan.candidate.units[place]
    words = [word.replace(" ", "") for word in scan.words(range(run[0], run[-1] + 1))]
    time = datetime.fromtimestamp(unit.seconds or row.updated_at, UTC)
    kind = "note" if scan.candidate.is_note else "session"
    about = row.id, one_line(row.title), row.source, row.project
    return Passage(kind, *about, unit.place, time, text, words, row)
