"""Who wrote a line, and the three kinds of record that can say so."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.journal import OUTSIDE, Journal
from mindpane_store.files.line_diff import line_diff
from mindpane_store.model.sessions.summary import iso_seconds
from mindpane_store.text.parsing.encoding import decode_text

LOG, HISTORY, GIT = "log", "history", "git"


class Credit(NamedTuple):
    """A line's author. `message` is the place of the call, and `asked` the prompt before it."""

    author: str | None = None
    time: float | None = None
    evidence: str | None = None
    session: str | None = None
    message: int | None = None
    asked: str | None = None

    def as_json(self) -> dict[str, Any]:
        fields = self._asdict()
        time = fields.pop("time")
        return fields | {"timestamp": None if time is None else iso_seconds(time)}


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def kept_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Yield the old and the new place of each line that both texts have."""
    for run in line_diff(old, new):
        if run.is_equal:
            yield from zip(range(run.start, run.stop), range(run.begin, run.end), strict=True)


def by_history(journal: Journal, now: list[str]) -> tuple[list[Credit], dict[str, Credit]]:
    """Credit each line, and each removed line, from our history of the file."""
    lines: list[str] = []
    credits: list[Credit] = []
    former: dict[str, Credit] = {}
    removed: dict[str, Credit] = {}
    for place, version in enumerate(journal.versions()):
        with suppress(StoreError):  # A damaged version says nothing.
            new = lines_of(decode_text(journal.content(version.number) or b""))
            author = version.author if place and version.author != OUTSIDE else None
            credit = Credit(author, version.time, HISTORY if place else None)
            is_back = version.note.startswith(("undo", "restore", "revert", "back from"))
            former |= zip(lines, credits, strict=True)
            removed |= dict.fromkeys(set(lines) - set(new), credit)
            fresh = [former.get(line, credit) if is_back else credit for line in new]
            for old_place, new_place in kept_lines(lines, new):
                fresh[new_place] = credits[old_place]
            lines, credits = new, fresh
    return _carried(lines, credits, now), removed


def _carried(lines: list[str], credits: list[Credit], now: list[str]) -> list[Credit]:
    if lines == now:
        return credits
    places = {new: old for old, new in kept_lines(lines, now)}
    return [credits[places[n]] if n in places else Credit() for n in range(len(now))]
