"""The list of sessions as a tree: under headings, and with subagents' runs under their parents."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from itertools import accumulate
from typing import NamedTuple

from mindpane.panes.sessions.rows import Browsed, Group, Heading, Item, as_hit, key_of
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search.hit import Hit
from mindpane_store.model.sessions.summary import SessionSummary

# Maps the user's name for each grouping to the catalogue's.
GROUPINGS = {"": "", "project": "project", "agent": "source"}


class _Run(NamedTuple):
    rows: Sequence[Item]
    places: range


class Outline(Sequence[Item]):
    """The sessions under their headings. Rows are still fetched by the page."""

    def __init__(self, runs: list[_Run], sessions: int) -> None:
        self.sessions = sessions
        self._arrange(runs)

    @classmethod
    def of(
        cls,
        listing: Listing,
        filters: Filters,
        grouping: str,
        toggled: Collection[tuple[str, str]],
        running: Sequence[SessionSummary],
    ) -> "Outline":
        """Build the outline: the running sessions, and the others by day or in groups.

        The first group starts open, and `toggled` are those the user flipped.
        """
        parts: list[Sequence[Item]] = []
        shown = listing.keys([row.id for row in running])
        counts = listing.groups(GROUPINGS[grouping], filters, shown) if grouping else {}
        for name, count in counts.items():
            group = Group(grouping, name, count, is_open=not parts)
            group = group._replace(is_open=group.is_open != (key_of(group) in toggled))
            parts += (
                [[group], Browsed(listing, _narrowed(filters, group), shown)]
                if group.is_open
                else [[group]]
            )
        runs = [*map(_whole, parts)] if grouping else _by_day(listing, filters, shown)
        others = sum(counts.values()) if grouping else sum(len(run.places) for run in runs[1::2])
        now = [_whole([Heading("Now"), *map(as_hit, running)])] if running else []
        outline = cls([*now, *runs], len(running) + others)
        for kind, name in toggled:
            if kind == "session" and (place := outline.index_of((kind, name))) is not None:
                item = outline[place]
                if isinstance(item, Hit) and isinstance(item.summary, SessionSummary):
                    outline.insert(place + 1, _descendants(listing, item.summary, {name}))
        return outline

    def __len__(self) -> int:
        return self._starts[-1]

    def index_of(self, key: tuple[str, str]) -> int | None:
        found: dict[int, int | None] = {}  # Many days share one `Browsed`, which is asked once.
        for start, (rows, places) in zip(self._starts, self._runs, strict=False):
            with suppress(ValueError):
                if isinstance(rows, Browsed):
                    if id(rows) not in found:
                        found[id(rows)] = rows.index_of(key)
                    if (place := found[id(rows)]) is not None and place in places:
                        return start + places.index(place)
                    continue
                return start + places.index([key_of(row) for row in rows].index(key))
        return None

    def __getitem__(self, index: int) -> Item:  # type: ignore[override]  # Nothing slices it.
        index = range(len(self))[index]
        number = bisect_right(self._starts, index) - 1
        rows, places = self._runs[number]
        return rows[places[index - self._starts[number]]]

    def insert(self, index: int, added: Sequence[Item]) -> None:
        number = bisect_right(self._starts, index - 1) - 1
        (rows, places), cut = self._runs[number], index - self._starts[number]
        split = _Run(rows, places[:cut]), _whole(added), _Run(rows, places[cut:])
        self._arrange([*self._runs[:number], *split, *self._runs[number + 1 :]])

    def _arrange(self, runs: list[_Run]) -> None:
        self._runs = runs
        self._starts = [0, *accumulate(len(run.places) for run in runs)]


def _whole(rows: Sequence[Item]) -> _Run:
    return _Run(rows, range(len(rows)))


def _by_day(listing: Listing, filters: Filters, without: Collection[int]) -> list[_Run]:
    """Return a heading and its sessions in turn: the pinned ones, and then each day's."""
    rows = Browsed(listing, filters, without)
    days = ((_day_title(day), count) for day, count in rows.days.items())
    runs, start = list[_Run](), 0
    for title, count in (("Pinned", len(rows.pinned)), *days):
        if places := range(start, min(start := start + count, len(rows))):
            runs += _whole([Heading(title)]), _Run(rows, places)
    return runs


def _day_title(day: date | None) -> str:
    if not day:
        return "No date"
    today = date.today()
    dated = f"{day:%A %-d %B}" + (f" {day.year}" if day.year != today.year else "")
    return {0: "Today", 1: "Yesterday"}.get((today - day).days, dated)


def _descendants(listing: Listing, parent: SessionSummary, seen: set[str]) -> list[Hit]:
    found = []
    for run in listing.subagents(parent) if parent.subagent_count else ():
        if run.id not in seen:
            seen.add(run.id)
            found += [as_hit(run), *_descendants(listing, run, seen)]
    return found


def _narrowed(filters: Filters, group: Group) -> Filters:
    if group.by == "project":
        return filters._replace(whole_project=group.id)
    return filters._replace(kinds=[group.id])
