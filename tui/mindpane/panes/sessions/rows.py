"""What the Sessions list holds, and how each row is drawn."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple, overload

from textual.content import Content, Span

from mindpane.presentation.formatting import age, counted, short_path
from mindpane.presentation.sanitize import one_line, sanitize
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import MUTED, line
from mindpane_store import StoreError
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search.hit import Hit
from mindpane_store.files.trash import Trashed
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary


class Group(NamedTuple):
    """The heading of the sessions of one project, agent or date."""

    by: str
    id: str
    size: int
    is_open: bool

    @property
    def label(self) -> str:
        if self.by == "date":
            return f"{date.fromisoformat(self.id):%a %-d %b %Y}"
        return short_path(Path(self.id)) if self.id else "No project"


Item = Hit | Trashed | Group

_PAGE, _ROOMY_WIDTH, _TAG_WIDTH = 100, 72, 6
_FOUND = "bold underline $text-accent"


class Browsed(Sequence[Hit]):
    """Pinned sessions, then the newest. There may be 100,000, so they are fetched by the page."""

    def __init__(self, listing: Listing, filters: Filters) -> None:
        self._listing, self._filters = listing, filters
        pinned = listing.pinned(self._filters)
        self._pinned_keys, self._pinned = list(pinned), list(pinned.values())
        self._pages = {0: listing.sessions(self._filters, _PAGE, 0, self._pinned_keys)}
        is_all = len(self._pages[0]) < _PAGE
        others = len(self._pages[0]) if is_all else listing.count(self._filters, self._pinned_keys)
        self._length = len(pinned) + others

    def __len__(self) -> int:
        return self._length

    def index_of(self, key: tuple[str, str]) -> int | None:
        first = [row.id for row in (*self._pinned, *self._pages[0])]
        if key[1] in first:
            return first.index(key[1])
        with suppress(StoreError):
            place = self._listing.place(key[1], self._filters, self._pinned_keys)
            return None if place is None else min(len(self._pinned) + place, self._length - 1)
        return None

    def _row(self, index: int) -> SessionSummary:
        if index < len(self._pinned):
            return self._pinned[index]
        number, place = divmod(index - len(self._pinned), _PAGE)
        if number not in self._pages:
            with suppress(StoreError):
                page = self._listing.sessions(
                    self._filters, _PAGE, number * _PAGE, self._pinned_keys
                )
                self._pages[number] = page
        # Sessions may have gone since they were counted. The reload that follows will show it.
        page = self._pages.get(number) or self._pages[0]
        return page[min(place, len(page) - 1)]

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        if isinstance(index, slice):
            return [self[n] for n in range(len(self))[index]]
        return as_hit(self._row(range(self._length)[index]))


def as_hit(row: SessionSummary) -> Hit:
    return Hit("session", row.id, row.title, row.source, "", [], [], 0, row)


def key_of(item: Item) -> tuple[str, str]:
    return item.kind if isinstance(item, Hit) else type(item).__name__, item.id


def draw(item: Item, unread: Collection[str], width: int) -> ListRow:
    """Draw a row. In a narrow list, the project replaces the number of messages."""
    if isinstance(item, Trashed):
        return ListRow(item.label, f"deleted {age(item.deleted_at):>4}")
    if isinstance(item, Group):
        folder, _, name = item.label.rpartition("/")  # A long path is cut, so the name goes first.
        heading = line(f"{'−' if item.is_open else '+'} {name or item.label}", "bold $text-primary")
        return ListRow(heading + "  " + line(folder, MUTED), counted(item.size, "session"))
    row = item.summary
    session = row if isinstance(row, SessionSummary) else None
    marks = (
        (" └ ", MUTED, session and session.parent is not None),
        ("◉ ", "$text-success", session and session.live),
        ("● ", "$text-accent", item.id in unread),
        ("★ ", "$text-warning", row.pinned),
        ("! ", "bold $text-error", row.damaged),
    )
    left = Content.assemble(*((mark, style) for mark, style, is_on in marks if is_on))
    runs = f"+{session.subagent_count}" if session and session.subagent_count else ""
    tags = (
        runs,
        row.agent,
        row.source * (row.source != OWN_SOURCE),
        "archived" if row.archived else "",
    )
    tag, count = " ".join(filter(None, tags)), str(row.message_count)
    if item.kind == "note":
        tag, count = "note", ""
    when = "live" if session and session.live else age(row.updated_at)
    room, count = (min(20, width // 6), f" {count:>4}") if width >= _ROOMY_WIDTH else (9, "")
    project = os.path.basename(row.project) * (item.kind != "note")
    room = max(4, room - max(0, len(tag) - _TAG_WIDTH))  # So that the projects line up.
    facts = line(project, MUTED).truncate(room, ellipsis=True, pad=bool(project)) + Content.styled(
        f" {one_line(tag):>{_TAG_WIDTH}} {when:>4}{count}", MUTED
    )
    title = _marked(item.title, item.title_highlights)
    return ListRow(
        left + title, facts, _marked(item.snippet, item.highlights, MUTED) or about(item)
    )


def about(hit: Hit) -> str:
    row = hit.summary
    if hit.kind == "note":
        return hit.id
    return " · ".join(filter(None, (os.path.basename(row.project), row.model)))


def _marked(text: str, spans: Sequence[tuple[int, int]], style: str = "") -> Content:
    # Each character becomes exactly one, so that the spans stay true.
    shown = text if text.isprintable() else sanitize(re.sub(r"\s", " ", text))
    whole = [Span(0, len(shown), style)] if style and shown else []
    found = (Span(start, end, _FOUND) for start, end in spans)
    return Content(shown, [*whole, *found], strip_control_codes=False)
