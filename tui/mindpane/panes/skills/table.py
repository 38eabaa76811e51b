"""Extensions against agents. The cursor is on one agent's extension, or on a gap."""

from collections.abc import Collection, Sequence

from textual.binding import Binding
from textual.content import Content

from mindpane.presentation.account import size
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store.steering.extensions.table import Cell, Row

LEGEND = "● on  ○ off  · lacks it  ✗ broken  ≠ differs  • new  ←→ agent"
_KIND_WIDTH, _NUMBERS_WIDTH, _NAME_WIDTHS = 9, 13, (12, 32)


class ExtensionTable(RowList[Row]):
    BINDINGS = [
        Binding("left", "across(-1)", show=False),
        Binding("right", "across(1)", show=False),
    ]

    def __init__(self, empty: str) -> None:
        super().__init__(self._row, lambda row: row.first.identity, empty=empty)
        self.header = Label()
        self.agents: Sequence[str] = ()
        self.new: Collection[str] = ()  # The identities of those that await review.
        self._identity = self._agent = ""
        self._longest = 0

    @property
    def agent(self) -> str:
        """The agent under the cursor. In a new row, the cursor moves off a gap."""
        if (row := self.current) and (
            row.first.identity != self._identity or self._agent not in self.agents
        ):
            self._identity, self._agent = (
                row.first.identity,
                (row.of(self._agent) or row.first).agent,
            )
        return self._agent

    @property
    def cell(self) -> Cell | None:
        return self.current.of(self.agent) if self.current else None

    def show(self, rows: Sequence[Row]) -> None:
        self._longest = max((line(row.first.name).cell_length for row in rows), default=0)
        self.set_items(rows)

    def action_across(self, steps: int) -> None:
        if self.current:
            place = self.agents.index(self.agent) + steps
            self._agent = self.agents[max(0, min(place, len(self.agents) - 1))]
            self.refresh()
            self.post_message(self.Highlighted(self))

    def on_resize(self) -> None:
        self.show_header()

    def show_header(self) -> None:
        width, shown = self._layout()
        titles = (
            line(agent, "bold" if agent == self.agent else MUTED).truncate(
                max(3, len(agent)), pad=True
            )
            for agent in shown
        )
        before = "‹" if shown[:1] != self.agents[:1] else " "
        after = "›" if shown[-1:] != self.agents[-1:] else ""
        header = (
            Content(" " * (width + _KIND_WIDTH + 1) + before) + Content(" ").join(titles) + after
        )
        room = max(1, self.scrollable_content_region.width - _NUMBERS_WIDTH - 1)
        numbers = Content.styled("tokens  uses".rjust(_NUMBERS_WIDTH), MUTED)
        self.header.show(header.truncate(room, pad=True) + numbers if self.items else "")

    def _layout(self) -> tuple[int, list[str]]:
        """Return the width of a name, and the agents whose columns fit beside it."""
        room = self.scrollable_content_region.width - _KIND_WIDTH - _NUMBERS_WIDTH - 4
        shown, (least, most) = [*self.agents], _NAME_WIDTHS
        wanted = min(most, self._longest + 2)
        while len(shown) > 1 and _width(shown) + 1 + min(wanted, 2 * least) > room:
            shown.pop(0 if shown[-1] == self.agent else -1)
        return max(least, min(wanted, room - _width(shown) - 1)), shown

    def _row(self, row: Row) -> ListRow:
        first, (width, shown) = row.first, self._layout()
        flags = (" •" if first.identity in self.new else "") + (" ≠" if row.differs else "")
        name = line(first.name).truncate(width - len(flags), ellipsis=True)
        name = (name + Content.styled(flags, "$text-warning")).truncate(width, pad=True)
        cells = [Content.styled(first.kind.ljust(_KIND_WIDTH), MUTED) + name]
        for agent in shown:
            mark = _mark(row.of(agent), row is self.current and agent == self.agent)
            cells.append(mark.truncate(max(3, len(agent)), pad=True))
        tokens = "" if row.tokens == 0 else size(row.tokens)
        uses = f"{row.use.recent:,}" if row.use else ""
        return ListRow(Content(" ").join(cells), Content.styled(f"{tokens:>6}{uses:>6}", MUTED))


def _mark(cell: Cell | None, has_cursor: bool) -> Content:
    text, style = "·", MUTED
    if cell and cell.problem:
        text, style = "✗", "$text-error"
    elif cell:
        text, style = ("○", MUTED) if cell.off else ("●", "$text-success")
    return Content.styled(f"[{text}]" if has_cursor else f" {text} ", style)


def _width(agents: Sequence[str]) -> int:
    return sum(max(3, len(agent)) + 1 for agent in agents) - 1
