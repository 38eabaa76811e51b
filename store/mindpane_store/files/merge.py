"""Three-way merge by lines. It never blends two edits of one line into a third value."""

from itertools import compress
from typing import NamedTuple

from mindpane_store.files.line_diff import line_diff
from mindpane_store.text.parsing.encoding import split_lines


class Conflict(NamedTuple):
    mine: str
    theirs: str


class Merge(NamedTuple):
    parts: list[str | Conflict]

    @property
    def conflicts(self) -> list[Conflict]:
        return [part for part in self.parts if isinstance(part, Conflict)]

    def text(self, *, mine: bool = True, theirs: bool = True) -> str:
        """Return the merged text, with the chosen sides of each conflict."""
        chosen: list[str] = []
        for part in self.parts:
            sides = [part] if isinstance(part, str) else compress(part, (mine, theirs))
            chosen += filter(None, sides)
        ended = [side if side.endswith("\n") else side + "\n" for side in chosen[:-1]]
        return "".join(ended + chosen[-1:])


class _Edit(NamedTuple):
    start: int
    stop: int
    is_theirs: bool
    lines: list[str]


def merge(base: str, mine: str, theirs: str) -> Merge:
    if mine in (base, theirs):
        return Merge([theirs])
    if theirs == base:
        return Merge([mine])
    # With every last line ended, adding after it is not also a change to it.
    original, ours, others = (split_lines(_ended(text)) for text in (base, mine, theirs))
    edits = sorted(_edits(original, ours, False) + _edits(original, others, True))
    parts: list[str | Conflict] = []
    position = 0
    for group in _overlapping(edits):
        start, stop = group[0].start, max(edit.stop for edit in group)
        parts += ("".join(original[position:start]), _resolved(original, start, stop, group))
        position = stop
    parts = [part for part in (*parts, "".join(original[position:])) if part]
    open_ended = [_ended(text) != text for text in (base, mine, theirs)]
    stays_open = open_ended[2] if open_ended[0] == open_ended[1] else open_ended[1]
    if stays_open and parts and isinstance(parts[-1], str):
        parts[-1] = parts[-1].removesuffix("\n")
    return Merge(parts)


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _edits(base: list[str], side: list[str], is_theirs: bool) -> list[_Edit]:
    changed = (run for run in line_diff(base, side) if not run.is_equal)
    return [_Edit(run.start, run.stop, is_theirs, side[run.begin : run.end]) for run in changed]


def _overlapping(edits: list[_Edit]) -> list[list[_Edit]]:
    """Group edits that touch. Lines added or deleted beside a changed one are independent."""
    groups: list[list[_Edit]] = []
    for edit in edits:
        if groups and any(_clash(earlier, edit) for earlier in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _clash(earlier: _Edit, later: _Edit) -> bool:
    if later.start < earlier.stop:
        return True
    alike = (earlier.start == earlier.stop) == (later.start == later.stop)
    shares_lines = not set(earlier.lines).isdisjoint(later.lines)
    neither_deletes = bool(earlier.lines and later.lines)
    return later.start == earlier.stop and ((alike and neither_deletes) or shares_lines)


def _resolved(base: list[str], start: int, stop: int, group: list[_Edit]) -> str | Conflict:
    def side(is_theirs: bool) -> str:
        lines, position = [], start
        for edit in group:
            if edit.is_theirs == is_theirs:
                lines += base[position : edit.start] + edit.lines
                position = edit.stop
        return "".join(lines + base[position:stop])

    mine, theirs, original = side(False), side(True), "".join(base[start:stop])
    if mine in (original, theirs):
        return theirs
    if theirs == original:
        return mine
    both_appended = start == len(base) and not set(split_lines(mine)) & set(split_lines(theirs))
    return mine + theirs if both_appended else Conflict(mine, theirs)
