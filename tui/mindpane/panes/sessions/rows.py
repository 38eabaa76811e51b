"""What the Sessions list holds, and how each row is drawn."""

import os
import re
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from textual.content import Content, Span

from mindpane.presentation.formatting import age, counted, dotted, percent, short_path
from mindpane.presentation.sanitize import one_line, sanitize
from mindpane.runtime.services import Services
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, STATE_LOOKS, line
from mindpane_store import StoreError
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search.hit import Hit
from mindpane_store.files.trash import Trashed
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary


class Group(NamedTuple):
    """The heading of the sessions of one project or agent, which folds them."""

    by: str
    id: str
    size: int
    is_open: bool

    @property
    def label(self) -> str:
        return short_path(self.id) if self.id else "No project"


class Heading(NamedTuple):
    """A line that names the sessions below it. The cursor skips it."""

    id: str


Item = Hit | Trashed | Group | Heading


class SessionList(RowList[Item]):
    def set_items(self, items: Sequence[Item], *, keep_cursor: bool = True) -> None:
        super().set_items(items, keep_cursor=keep_cursor)
        if isinstance(self.current, Heading):
            self.action_step(1)

    def action_step(self, rows: int) -> None:
        super().action_step(rows)
        if isinstance(self.current, Heading):
            super().action_step(-1 if rows < 0 and self.cursor else 1)
        if self.cursor == 1:
            self.scroll_to(y=0, animate=False, immediate=True)


_PAGE, _ROOMY_WIDTH, _TAG_WIDTH = 100, 72, 6
_STATE_WIDTH, _NEARLY_FULL = 10, 0.8
_FOUND = "bold underline $text-accent"


class Browsed(Sequence[Hit]):
    """Pinned sessions, then the newest. There may be 100,000, so they are fetched by the page."""

    def __init__(self, listing: Listing, filters: Filters, without: Collection[int] = ()) -> None:
        self._listing, self._filters = listing, filters
        pinned = {key: row for key, row in listing.pinned(filters).items() if key not in without}
        self.left_out, self.pinned = [*pinned, *without], list(pinned.values())
        self._pages = {0: listing.sessions(filters, _PAGE, 0, self.left_out)}
        self.days = listing.days(filters, self.left_out)
        is_all = len(self._pages[0]) < _PAGE
        self._length = len(pinned) + (len(self._pages[0]) if is_all else sum(self.days.values()))

    def __len__(self) -> int:
        return self._length

    def index_of(self, key: tuple[str, str]) -> int | None:
        first = [row.id for row in (*self.pinned, *self._pages[0])]
        if key[1] in first:
            return first.index(key[1])
        with suppress(StoreError):
            place = self._listing.place(key[1], self._filters, self.left_out)
            return None if place is None else min(len(self.pinned) + place, self._length - 1)
        return None

    def _row(self, index: int) -> SessionSummary:
        if index < len(self.pinned):
            return self.pinned[index]
        number, place = divmod(index - len(self.pinned), _PAGE)
        if number not in self._pages:
            with suppress(StoreError):
                page = self._listing.sessions(self._filters, _PAGE, number * _PAGE, self.left_out)
                self._pages[number] = page
        # Sessions may have gone since they were counted. The reload that follows will show it.
        page = self._pages.get(number) or self._pages[0]
        return page[min(place, len(page) - 1)]

    def __getitem__(self, index: int) -> Hit:  # type: ignore[override]  # Nothing slices it.
        return as_hit(self._row(range(self._length)[index]))


def as_hit(row: SessionSummary) -> Hit:
    return Hit("session", row.id, row.title, row.source, "", [], [], 0, row)


def key_of(item: Item) -> tuple[str, str]:
    return item.kind if isinstance(item, Hit) else type(item).__name__, item.id


class Look(NamedTuple):
    """What decides how rows are drawn, besides their items."""

    services: Services
    unread: Collection[str]
    width: int
    has_days: bool  # Headings give the day, so a row gives the time.
    names_project: bool  # Even where that is the project that is open.


def draw(item: Item, look: Look) -> ListRow:
    if isinstance(item, Heading):
        return ListRow(line(item.id, "bold $text-primary"))
    if isinstance(item, Trashed):
        return ListRow(item.label, f"deleted {age(item.deleted_at):>4}")
    if isinstance(item, Group):
        folder, _, name = item.label.rpartition("/")  # A long path is cut, so the name goes first.
        heading = line(f"{'−' if item.is_open else '+'} {name or item.label}", "bold $text-primary")
        return ListRow(heading + "  " + line(folder, MUTED), counted(item.size, "session"))
    row = item.summary
    session = row if isinstance(row, SessionSummary) else None
    run = look.services.runs.get(item.id) if session else None
    marks = (
        (" └ ", MUTED, session and session.parent is not None),
        ("● ", "$text-accent", item.id in look.unread),
        ("★ ", "$text-warning", row.pinned),
        ("! ", "bold $text-error", row.damaged),
    )
    left = Content.assemble(*((mark, style) for mark, style, is_on in marks if is_on))
    is_elsewhere = look.names_project or row.project != str(look.services.store.project_dir)
    tags = (
        one_line(os.path.basename(row.project), max(9, look.width // 6)) if is_elsewhere else "",
        f"+{session.subagent_count}" if session and session.subagent_count else "",
        row.agent,
        "archived" if row.archived else "",
        "" if row.source == OWN_SOURCE else f"{row.source:>{_TAG_WIDTH}}",
    )
    facts = line(" ".join(filter(None, tags)) if session else "note", MUTED)
    if run:
        mark, style = STATE_LOOKS[str(run.status.state)]
        share = look.services.context_shares.get(item.id)
        wanted = (run.session.waiting_for or "").removesuffix(" prompt")
        state = line(wanted or str(run.status.state), style).truncate(12, ellipsis=True)
        left = Content.assemble((f"{mark} ", style), left)
        facts += " " + state.pad_right(max(0, _STATE_WIDTH - len(state)))
        facts += Content.styled(f"{'' if share is None else percent(share):>5}", _fullness(share))
    else:
        clock = time.strftime("%H:%M", time.localtime(row.updated_at))
        when = clock if look.has_days and not row.pinned else age(row.updated_at)
        count = f" {row.message_count if session else '':>4}" if look.width >= _ROOMY_WIDTH else ""
        facts += Content.styled(f" {when:>5}{count}", MUTED)
    title = _marked(item.title, item.title_highlights)
    return ListRow(
        left + title, facts, _marked(item.snippet, item.highlights, MUTED) or about(item)
    )


def _fullness(share: float | None) -> str:
    return "$text-warning" if share and share >= _NEARLY_FULL else MUTED


def about(hit: Hit) -> str:
    row = hit.summary
    return hit.id if hit.kind == "note" else dotted(os.path.basename(row.project), row.model)


def _marked(text: str, spans: Sequence[tuple[int, int]], style: str = "") -> Content:
    # Each character becomes exactly one, so that the spans stay true.
    shown = text if text.isprintable() else sanitize(re.sub(r"\s", " ", text))
    whole = [Span(0, len(shown), style)] if style and shown else []
    found = (Span(start, end, _FOUND) for start, end in spans)
    return Content(shown, [*whole, *found], strip_control_codes=False)
