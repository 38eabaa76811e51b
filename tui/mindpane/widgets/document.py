"""A scrolling document of any length. Only the blocks near the view are ever drawn."""

from bisect import bisect_right
from itertools import accumulate, zip_longest
from typing import Any, NamedTuple, Protocol

from rich.style import Style
from textual import on
from textual.events import Resize
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from mindpane.widgets.painter import DIFF_STYLES, Painter, markdown_chunks, restyled

_GUESSED_HEIGHT = 4
_MOST_KEPT = 400
_PLAIN_CHUNK = 8000


class Block(Protocol):
    """A part of a document. Equal blocks must draw alike, since their lines are reused."""

    def draw(self, painter: Painter, width: int) -> list[Strip]: ...


class Blocks(Protocol):
    """A list of blocks, or something that makes each when it is asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Block: ...


class MarkdownBlock(NamedTuple):
    text: str

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        return [*painter.markdown(self.text, width), Strip([])]


class TextBlock(NamedTuple):
    """Plain text, in a `style` that `Painter` knows."""

    text: str
    style: str = ""

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        return painter.text(self.text, width, self.style)


class LabelledBlock(NamedTuple):
    """A label in a column of its own, with text that wraps beside it."""

    label: str
    text: str
    column: int = 22
    style: str = ""

    def draw(self, painter: Painter, width: int) -> list[Strip]:
        labels = painter.text(self.label, self.column - 1, "primary")
        lines = painter.text(self.text, width - self.column, self.style)
        pairs = zip_longest(labels, lines, fillvalue=Strip([]))
        return [Strip.join([label.adjust_cell_length(self.column), text]) for label, text in pairs]


def markdown_blocks(text: str) -> list[Block]:
    return [MarkdownBlock(chunk) for chunk in markdown_chunks(text)]


def text_blocks(text: str, style: str = "") -> list[Block]:
    lines = text.split("\n")
    starts = ((line, range(0, len(line) or 1, _PLAIN_CHUNK)) for line in lines)
    return [TextBlock(line[at : at + _PLAIN_CHUNK], style) for line, ats in starts for at in ats]


def diff_blocks(diff: str) -> list[Block]:
    return [
        block
        for line in diff.split("\n")
        for block in text_blocks(line, DIFF_STYLES.get(line[:1], ""))
    ]


class Document(ScrollView, can_focus=True):
    """A scrolling view of blocks. Heights are guessed until drawn, so it is anchored to a block."""

    DEFAULT_CSS = (
        "Document { height: 1fr; overflow-x: hidden; overflow-y: scroll; padding: 0 0 0 1; }"
    )
    GUTTER = 0

    def __init__(self, blocks: Blocks = (), **options: Any) -> None:
        super().__init__(**options)
        self.blocks = blocks
        self.follows_end = False
        self._sticks_to_end = False
        self._anchor = (0, 0)
        self._lines: dict[int, list[Strip]] = {}
        self._heights = [_GUESSED_HEIGHT] * len(self.blocks)
        self._tops = [0]
        self._drawn_width = 0
        self._painter: Painter | None = None
        self._settling = False

    def show(self, blocks: Blocks, *, keep_place: bool = False, at_end: bool = False) -> None:
        """Show these blocks.

        With `at_end`, the view follows the end whenever it is scrolled there.
        """
        old, self.blocks = self.blocks, blocks
        self._lines = {
            i: lines for i, lines in self._lines.items() if i < len(blocks) and old[i] == blocks[i]
        }
        known = self._heights[: len(blocks)] if keep_place else []
        self._heights = known + [_GUESSED_HEIGHT] * (len(blocks) - len(known))
        self._sticks_to_end = at_end
        if not keep_place:
            self._anchor, self.follows_end = (0, 0), at_end
        self._settle()

    def reveal(self, index: int, offset: int = 0) -> None:
        """Scroll so that this line of this block is at the top."""
        self._anchor, self.follows_end = (index, offset), False
        self._settle()

    def block_at(self, line: int) -> int:
        return max(0, min(bisect_right(self._tops, line), len(self.blocks)) - 1)

    def span_of(self, index: int) -> tuple[int, int]:
        index = min(index, len(self._tops) - 2)
        return (self._tops[index], self._tops[index + 1]) if index >= 0 else (0, 0)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, self._repaint)

    @on(Resize)
    def on_show(self) -> None:
        self._settle()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._settling and self.size.height:
            index = self.block_at(round(new_value))
            self._anchor = (index, round(new_value) - self.span_of(index)[0])
            self.follows_end = self._sticks_to_end and new_value >= self.max_scroll_y
            self._settle(to_end=0 < self.max_scroll_y <= new_value)

    def render_line(self, y: int) -> Strip:
        number, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        index, strip = self._line(number)
        strip = self.decorated(index, number, strip).apply_offsets(0, number)
        if (selection := self.text_selection) and (span := selection.get_span(number)):
            strip = restyled(strip, span[0], None if span[1] < 0 else span[1], Style(reverse=True))
        strip = Strip.join([self.gutter_of(index), strip]) if self.GUTTER else strip
        return strip.adjust_cell_length(width).apply_style(self.rich_style)

    def decorated(self, index: int, number: int, line: Strip) -> Strip:
        """Return a drawn line as it is to be shown. Subclasses add highlights here."""
        return line

    def gutter_of(self, index: int) -> Strip:
        return Strip.blank(self.GUTTER)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        first = selection.start.y if selection.start else 0
        last = selection.end.y if selection.end else self._tops[-1] - 1
        lines = []
        for number in range(first, last + 1):
            start, stop = selection.get_span(number) or (0, 0)
            lines.append(self._line(number)[1].text[start : None if stop < 0 else stop].rstrip())
        return "\n".join(lines), "\n"

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def _line(self, number: int) -> tuple[int, Strip]:
        if not self._drawn_width or not self.blocks or number >= self._tops[-1]:
            return -1, Strip([])
        index = self.block_at(number)
        lines, offset = self._drawn(index), number - self._tops[index]
        return index, lines[offset] if offset < len(lines) else Strip([])

    def _drawn(self, index: int) -> list[Strip]:
        if index not in self._lines:
            self._painter = self._painter or Painter(self.app)
            self._lines[index] = self.blocks[index].draw(self._painter, self._drawn_width)
        self._heights[index] = len(self._lines[index])
        return self._lines[index]

    def _repaint(self, _: object) -> None:
        self._painter, self._lines = None, {}
        self._settle()

    def _draw_run(self, indexes: range, lines: int) -> None:
        for index in indexes:
            if lines <= 0:
                return
            lines -= len(self._drawn(index))

    def _settle(self, *, to_end: bool = False) -> None:
        """Draw what is in and near the view, and scroll so that the anchor stays put."""
        height = self.size.height
        width = self.size.width - self.styles.scrollbar_size_vertical - self.GUTTER - 1
        if not self.is_mounted or height <= 0 or width <= 0:
            return
        if width != self._drawn_width or len(self._lines) > _MOST_KEPT + 3 * height:
            self._drawn_width, self._lines = width, {}
        count, to_end = len(self.blocks), to_end or self.follows_end
        index, offset = (count, 0) if to_end else self._anchor
        index = min(index, count)
        self._draw_run(range(index, count), offset + height)
        self._draw_run(range(index - 1, -1, -1), 2 * height if to_end else height)
        self._tops = [0, *accumulate(self._heights)]
        top = max(0, min(self._tops[index] + offset, self._tops[-1] - height))
        self._settling = True
        try:
            self.virtual_size = Size(width, self._tops[-1])
            self.vertical_scrollbar.window_virtual_size = self._tops[-1]
            self.scroll_y = self.scroll_target_y = top
        finally:
            self._settling = False
        if to_end and self.blocks:
            self._anchor = (self.block_at(top), top - self._tops[self.block_at(top)])
        self.refresh()
