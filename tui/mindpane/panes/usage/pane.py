"""Tokens and cost, for every agent."""

from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.strip import Strip

from mindpane.panes.base import Pane
from mindpane.panes.counting import counting
from mindpane.presentation.formatting import compact
from mindpane.presentation.sanitize import one_line
from mindpane.presentation.usage import COLUMNS, NO_USAGE, footnote, table
from mindpane.runtime.keys import action
from mindpane.runtime.services import Services
from mindpane.widgets.document import Block, Document, text_blocks
from mindpane.widgets.painter import Painter
from mindpane.widgets.text import line
from mindpane_store import InvalidValueError
from mindpane_store.activity.usage.report import GROUPINGS
from mindpane_store.files.kinds import FileEvent, Kind

_WIDTHS = 8, 8, 12, 13, 12
_SHORTEST_BAR = 10


class _Line(NamedTuple):
    """A row of the table. `share` is its tokens as a fraction of the largest row's."""

    cells: list[str]
    name_width: int
    share: float = 0
    style: str = ""

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        name, *numbers = self.cells
        room = max(8, min(self.name_width, width - sum(_WIDTHS)))
        text = Text(one_line(name), self.style, no_wrap=True, overflow="crop")
        text.truncate(room, overflow="ellipsis", pad=True)
        text.append("".join(map(str.rjust, numbers, _WIDTHS)))
        if self.share and (left := width - text.cell_len - 2) >= _SHORTEST_BAR:
            text.append("  " + "━" * max(1, round(self.share * left)), "primary")
        return painter.lines(text, width)


class UsagePane(Pane):
    WATCHES = frozenset({Kind.SESSIONS})
    BINDINGS = [action("view", "Group")]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.page, self._by = Document(classes="box"), GROUPINGS[0]

    def compose(self) -> ComposeResult:
        yield self.page

    async def enter(self, argument: str) -> None:
        wanted = argument.lower().replace("agent", "source") or self._by
        if wanted not in GROUPINGS:
            raise InvalidValueError(
                f"usage cannot be by {argument!r}", f"Use {', '.join(GROUPINGS)}."
            )
        if wanted != self._by:
            self._group(wanted)

    async def reload(self, changes: set[FileEvent]) -> None:
        by = self._by
        self.page.border_title = f"Usage by {by}"
        totals = await counting(
            self.page, lambda progress: self.store.usage.totals(by, None, progress)
        )
        self.page.border_subtitle = line("")
        if not totals:
            self.page.show(text_blocks(NO_USAGE, "muted"))
            return
        totals = totals[::-1] if by == "day" else totals
        *rows, whole = table(totals, compact)
        names, most = max(len(row[0]) for row in rows), max(t.usage.total for t in totals) or 1
        blocks: list[Block] = [
            _Line([by, *COLUMNS], names, style="muted"),
            _Line(whole, names, style="bold"),
            *(_Line(row, names, t.usage.total / most) for row, t in zip(rows, totals, strict=True)),
            *text_blocks(f"\n{footnote(totals)}", "muted"),
        ]
        self.page.show(blocks, keep_place=True)

    def action_view(self) -> None:
        self._group(GROUPINGS[(GROUPINGS.index(self._by) + 1) % len(GROUPINGS)])

    def _group(self, by: str) -> None:
        self._by = by
        self.page.reveal(0)
        self.request_reload()
