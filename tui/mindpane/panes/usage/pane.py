"""Tokens and cost for every agent, from a day or a project down to a single turn."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from mindpane.panes.base import Pane
from mindpane.panes.counting import counting
from mindpane.presentation.formatting import compact
from mindpane.presentation.usage import COLUMNS, dollars, footnotes, name_of, why_no_usage
from mindpane.runtime.keys import action
from mindpane.runtime.messages import OpenSession
from mindpane.runtime.services import Services
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store.activity.usage.period import parse_range
from mindpane_store.activity.usage.report import GROUPINGS, Total
from mindpane_store.files.kinds import FileEvent, Kind

_WIDTHS, _NARROW_WIDTHS = (8, 8, 12, 13, 12), (8, 12)
_MARGINS = 6  # The border, the cursor's mark and the scroll bar.
_ENOUGH_FOR_A_NAME, _SHORTEST_BAR = 50, 10
_TURN = "turn"


class _Step(NamedTuple):
    """A row that was opened, and the grouping that it was a row of."""

    by: str
    total: Total


class UsagePane(Pane):
    DEFAULT_CSS = """
    UsagePane #table { height: 1fr; }
    UsagePane #heading { padding: 0 1; text-wrap: nowrap; }
    """
    WATCHES = frozenset({Kind.SESSIONS})
    BINDINGS = [action("open"), action("view", "Group"), action("back", show=False)]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.rows = RowList[Total](self._row, lambda total: total.key)
        self._heading, self._notes = Label(id="heading"), Label(classes="caption")
        self._box = Vertical(self._heading, self.rows, id="table", classes="box")
        self._by, self._range, self._path = GROUPINGS[0], "", list[_Step]()
        self._wanted_key: str | None = None  # The row to go back to.
        self._shown: object = None
        self._longest, self._most = 0, 1.0

    def compose(self) -> ComposeResult:
        yield from (self._box, self._notes)

    async def enter(self, argument: str) -> None:
        """Take a grouping, a range of time, or both."""
        words = ["source" if w == "agent" else w for w in argument.lower().split() if w != "by"]
        if words:
            period = " ".join(word for word in words if word not in GROUPINGS)
            parse_range(period)
            top = self._path[0].by if self._path else self._by
            self._range, self._path = period, []
            self._show(next((word for word in words if word in GROUPINGS), top))

    async def reload(self, changes: set[FileEvent]) -> None:
        by, path, period = wanted = self._by, [*self._path], self._range
        totals, notes = await counting(self._box, partial(self._count, by, path, period))
        if wanted != (self._by, self._path, self._range):
            return  # Another reload is on its way.
        title = "Costliest turns" if by == _TURN else f"Usage by {by}"
        names = [period, *(name_of(step.total) for step in path)]
        self._box.border_title = line(" · ".join([title, *filter(None, names)]))
        self._box.border_subtitle = line("esc goes back" if path else "/usage month sets a range")
        self._longest = max((line(name_of(total)).cell_length for total in totals), default=0)
        self._most = max((total.cost or 0 for total in totals), default=0) or 1
        self.rows.empty = "" if totals else " ".join(notes)
        self.rows.set_items(
            totals[::-1] if by == "day" else totals, keep_cursor=wanted == self._shown
        )
        self.rows.move_to(self._wanted_key)
        self._shown, self._wanted_key = wanted, None
        self._notes.show(" ".join(notes) if totals else "")
        self._draw_heading()

    def _count(
        self, by: str, path: list[_Step], period: str, progress: Callable[[int, int], None]
    ) -> tuple[list[Total], list[str]]:
        usage, (since, until) = self.store.usage, parse_range(period)
        within = {step.by: step.total.key for step in path}
        if by == _TURN:
            totals = usage.turns(within["session"], since, until=until, within=within)
        else:
            totals = usage.totals(by, since, progress, until=until, within=within)
        if not totals:
            return [], why_no_usage(self.store)
        return totals, footnotes(totals, None if path else self.store)

    def on_resize(self) -> None:
        self._draw_heading()

    def _draw_heading(self) -> None:
        names = self._line(self._by, COLUMNS, "tokens").stylize(MUTED)
        whole = self._cells(Total.of(self.rows.items)).stylize("bold")
        self._heading.show(Content("\n").join([names, whole]) if self.rows.items else "")

    def _row(self, total: Total) -> ListRow:
        cells = self._cells(total)
        if (
            total.cost
            and (room := self.size.width - _MARGINS - cells.cell_length - 2) >= _SHORTEST_BAR
        ):
            cells += Content.styled(
                "  " + "━" * max(1, round(room * total.cost / self._most)), "$primary"
            )
        return ListRow(cells)

    def _cells(self, total: Total) -> Content:
        numbers = (*(compact(count) for _, count in total.usage), dollars(total))
        return self._line(name_of(total), numbers, compact(total.usage.total))

    def _line(self, name: str, numbers: tuple[str, ...], tokens: str) -> Content:
        """Lay out a row. Where names need the room, one column stands for all kinds of token."""
        width = self.size.width - _MARGINS
        widths: tuple[int, ...] = _WIDTHS
        if width - sum(widths) < min(self._longest, _ENOUGH_FOR_A_NAME):
            numbers, widths = (tokens, numbers[-1]), _NARROW_WIDTHS
        room = max(8, min(self._longest, width - sum(widths)))
        return line(name).truncate(room, ellipsis=True, pad=True) + "".join(
            map(str.rjust, numbers, widths)
        )

    def available(self) -> dict[str, object]:
        return {"open": self.rows.current, "back": self._path}

    def action_open(self) -> None:
        if not (total := self.rows.current) or self._shown != (self._by, self._path, self._range):
            return
        if self._by == _TURN:
            self.post_message(OpenSession(self._path[-1].total.key, int(total.key)))
        else:
            self._path.append(_Step(self._by, total))
            self._show(_TURN if self._by == "session" else "session")

    def action_back(self) -> None:
        by, total = self._path.pop()
        self._wanted_key = total.key
        self._show(by)

    def action_view(self) -> None:
        top, self._path = self._path[0].by if self._path else self._by, []
        self._show(GROUPINGS[(GROUPINGS.index(top) + 1) % len(GROUPINGS)])

    def _show(self, by: str) -> None:
        self._by = by
        self.request_reload()
