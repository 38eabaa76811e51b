"""Replay the logged edits of a file, to find which of them wrote each line that it has now."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from mindpane_store.activity.authorship.edits import bare
from mindpane_store.activity.writes import Write
from mindpane_store.steering.instructions.credit import Credit, kept_lines, lines_of

EVERY_LINE = "\n"
_SHORTEST_PIECE = 8  # Of a line, in characters: a shorter one could be there by chance.
_MOST_JOINED_LINES = 12


class Replay:
    """Lines are compared without their layout, so a formatter takes no credit away.

    For each line, `since` is when it is known to have been there, and `until` when it was
    committed: a later edit of the same text was made on another branch or in another worktree.
    """

    def __init__(self, text: str, since: list[float], until: list[float]) -> None:
        self._text, self._lines, self._since, self._until = text, lines_of(text), since, until
        self._bare = [*map(bare, self._lines)]
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, line in enumerate(self._bare):
            self._places[line].append(place)
        self._unbroken = "".join(self._bare)
        ends = [*accumulate(map(len, self._bare), initial=0)]
        self._line_at = {offset: place for place, offset in enumerate(ends)}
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

    def _is_open(self, place: int, credit: Credit) -> bool:
        return (credit.time or 0) <= self._until[place]

    def _replace_all(self, new: list[str], credit: Credit) -> None:
        """Credit only the lines that were not there: to write a file again is not to write them."""
        places = {place for _, place in self._placed([*map(bare, new)])}
        added = {p for p in places - self._present if self._since[p] > (credit.time or 0)}
        after = max((place for place in places if self._lines[place].strip()), default=None)
        for place in sorted(places, reverse=True):
            # A blank line goes with the text after it.
            after = place if self._lines[place].strip() or after is None else after
            if place in added and after in added:
                self.credits[place] = credit
        for place in [p for p in self.credits.keys() - places if self._is_open(p, credit)]:
            del self.credits[place]
        self._present = places | self.credits.keys()
        seen = (x.partition("\t")[2] or x.partition("→")[2] or x for x in lines_of(self._last_seen))
        self.removed |= dict.fromkeys(set(seen) - set(new), credit)
        if not new:
            self.removed[EVERY_LINE] = credit

    def _edit(self, old: list[str], new: list[str], credit: Credit) -> None:
        before, after = [*map(bare, old)], [*map(bare, new)]
        kept = {place for _, place in kept_lines(before, after)}
        is_layout_alone = "".join(before) == "".join(after) and any(after)
        for own, place in self._placed(after):
            if own not in kept and not is_layout_alone and self._is_open(place, credit):
                self.credits[place] = credit
            self._present.add(place)
        self.removed |= dict.fromkeys(set(old) - set(new), credit)
        for line in () if is_layout_alone else set(before) - set(after):
            # If it is there now, someone put it back.
            if len(places := self._places.get(line, [])) == 1 and self._is_open(places[0], credit):
                self.credits.pop(places[0], None)
                self._present.discard(places[0])

    def _whole_lines(self, old: str, new: str) -> tuple[str, str]:
        """Widen an edit that starts or ends within a line."""
        if not old or len(new.strip()) < _SHORTEST_PIECE or self._text.count(new) != 1:
            return old, new
        before, _, after = self._text.partition(new)
        head = before.rpartition("\n")[2]
        tail = "" if new.endswith("\n") else after.partition("\n")[0]
        return head + old + tail, head + new + tail

    def _placed(self, written: list[str]) -> list[tuple[int, int]]:
        """Return the index of each written line that the file has, with its place in the file."""
        found = dict(self._runs(written))
        for own in set(range(len(written))).difference(found.values()):
            for place in self._wrapped_otherwise(written, own):
                found.setdefault(place, own)
        return [(own, place) for place, own in found.items()]

    def _runs(self, written: list[str]) -> Iterator[tuple[int, int]]:
        """Yield runs of equal lines. One counts if a line of it, or all of it, occurs just once."""
        if whole := self._only_place(written):
            yield from zip(whole, range(len(written)), strict=True)
            return
        done = 0
        for own, line in enumerate(written):
            if own < done or not line or len(places := self._places.get(line, [])) != 1:
                continue
            shift, first, last = places[0] - own, own, own + 1
            while first > max(done, -shift) and written[first - 1] == self._bare[first - 1 + shift]:
                first -= 1
            end = min(len(written), len(self._bare) - shift)
            while last < end and written[last] == self._bare[last + shift]:
                last += 1
            yield from ((index + shift, index) for index in range(first, last))
            done = last

    def _only_place(self, written: list[str]) -> range | None:
        starts = self._places.get(written[0], []) if any(written) else []
        fitting = [p for p in starts if self._bare[p : p + len(written)] == written]
        return range(fitting[0], fitting[0] + len(written)) if len(fitting) == 1 else None

    def _wrapped_otherwise(self, written: list[str], own: int) -> range:
        """Return the lines that a formatter made of this one, alone or with those after it."""
        if not written[own] or written[own] in self._places:
            return range(0)
        for text in accumulate(written[own : own + _MOST_JOINED_LINES]):
            if (start := self._unbroken.find(text)) < 0:
                break
            first, last = self._line_at.get(start), self._line_at.get(start + len(text))
            is_telling = len(text) >= _SHORTEST_PIECE and self._unbroken.count(text) == 1
            if first is not None and last is not None and is_telling:
                while not self._lines[last - 1].strip():
                    last -= 1
                return range(first, last)
        return range(0)
