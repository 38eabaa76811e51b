"""Servers against agents. The cursor is on one agent's definition, or on a gap."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.binding import Binding
from textual.content import Content

from mindpane.panes.mcp.views import ServerRow, ServerView, standing
from mindpane.runtime.keys import action
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store.agents.registry import BUILT_IN

LEGEND = "● on  ○ off  ◌ overruled  ≠ differs  p this project's  ←→ agent"
_NAME_WIDTHS = 8, 24
_STANDING_WIDTH = 17


class _Cell(NamedTuple):
    agent: str
    view: ServerView | None


def _title(agent: str) -> str:
    """Shorten a column's heading by leaving out a first word that is another agent's kind."""
    first, _, rest = agent.partition("-")
    return rest if rest and first in BUILT_IN else agent


class ServerTable(RowList[ServerRow]):
    BINDINGS = [
        action("open", "Tools"),
        Binding("left", "across(-1)", show=False),
        Binding("right", "across(1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(self._row, lambda row: row.name, id="servers")
        self.header = Label(id="agents")
        self.agents: Sequence[str] = ()
        self._server, self._agent, self._nth = "", "", 0

    @property
    def cell(self) -> _Cell:
        """The cell under the cursor. In a new row, the cursor moves from a gap to a definition."""
        if not (row := self.current):
            return _Cell(self._agent, None)
        if row.name != self._server or self._agent not in self.agents:
            self._server, self._nth = row.name, 0
            self._agent = self._agent if row.of(self._agent) else row.views[0].definition.agent
        views = row.of(self._agent)
        return _Cell(self._agent, views[min(self._nth, len(views) - 1)] if views else None)

    def move_to_cell(self, agent: str, name: str) -> bool:
        if is_listed := any(row.name == name and row.of(agent) for row in self.items):
            self._agent = agent
            self.move_to(name)
        return is_listed

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "open" or bool(self.cell.view and self.cell.view.tools)

    def action_open(self) -> None:
        self.screen.focus_next(RowList)

    def action_across(self, steps: int) -> None:
        if row := self.current:
            cells = [_Cell(a, view) for a in self.agents for view in _stops(row, a)]
            agent, view = cells[max(0, min(cells.index(self.cell) + steps, len(cells) - 1))]
            self._agent, self._nth = agent, row.of(agent).index(view) if view else 0
            self.refresh()
            self.post_message(self.Highlighted(self))

    def on_resize(self) -> None:
        self.show_header()

    def show_header(self) -> None:
        shown, current = self._shown_agents(), self.cell.agent
        titles = (line(_title(a), "bold" if a == current else MUTED) for a in shown)
        before = "‹ " if shown[:1] != self.agents[:1] else "  "
        after = " ›" if shown[-1:] != self.agents[-1:] else ""
        header = Content(" " * self._name_width() + before) + Content("  ").join(titles) + after
        self.header.show(header if self.items else "")

    def _name_width(self) -> int:
        least, most = _NAME_WIDTHS
        return min(most, max([least, *(line(row.name).cell_length for row in self.items)]))

    def _shown_agents(self) -> Sequence[str]:
        """Return the agents whose columns fit, including the one under the cursor."""
        room = self.size.width - self._name_width() - _STANDING_WIDTH - 4
        shown, current = list(self.agents), self.cell.agent
        while len(shown) > 1 and sum(len(_title(agent)) + 2 for agent in shown) > room:
            shown.pop(0 if shown[-1] == current else -1)
        return shown

    def _row(self, row: ServerRow) -> ListRow:
        here = self.cell if row is self.current else None
        cells = [line(row.name).truncate(self._name_width(), ellipsis=True, pad=True)]
        for agent in self._shown_agents():
            marks = (_mark(view, here == (agent, view)) for view in _stops(row, agent))
            cells.append(Content("").join(marks).truncate(len(_title(agent)) + 1, pad=True))
        return ListRow(Content(" ").join(cells), line(*standing(row)))


def _stops(row: ServerRow, agent: str) -> Sequence[ServerView | None]:
    return [*row.of(agent)] or [None]


def _mark(view: ServerView | None, has_cursor: bool) -> Content:
    text, style = "·", MUTED
    if view and (view.definition.overridden_by or view.definition.forbidden_by):
        text = "◌"
    elif view and (view.definition.problem or view.state.error):
        text, style = "✗", "$text-error"
    elif view:
        text, style = ("●", "$text-success") if view.server.enabled else ("○", MUTED)
    if view:
        text += ("p" if view.definition.config.project else "") + ("≠" if view.differs else "")
        style = "$text-warning" if view.differs and view.definition.runs else style
    return Content.styled(f"[{text}]" if has_cursor else f" {text} ", style)
