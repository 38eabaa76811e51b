"""A list of any length, which draws only the rows in view."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.style import Style
from textual.widgets import Input

from mindpane.widgets.text import MUTED, line, plain

Item = TypeVar("Item")


class ListRow(NamedTuple):
    """A row.

    `right` is aligned to the right edge, and `detail` is the second line of a tall row.
    """

    left: str | Content
    right: str | Content = ""
    detail: str | Content = ""


class _Frame(NamedTuple):
    width: int
    style: Style
    rows: dict[int, ListRow]


class RowList(ScrollView, Generic[Item], can_focus=True):
    """A list. `draw` makes an item's row, and `key` identifies it, so the cursor stays on it."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"row-list--cursor"}
    DEFAULT_CSS = """
    RowList {
        height: 1fr;
        overflow-x: hidden;
        text-wrap: nowrap;
        & > .row-list--cursor { background: $foreground 8%; }
        &:focus > .row-list--cursor { background: $primary 28%; text-style: bold; }
    }
    """
    BINDINGS = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "step(-1000000000)", show=False),
        Binding("end", "step(1000000000)", show=False),
    ]

    @dataclass
    class Highlighted(Message):
        """The cursor is on another item, or on none."""

        rows: RowList[Any]

        @property
        def control(self) -> RowList[Any]:
            return self.rows

    def __init__(
        self,
        draw: Callable[[Item], ListRow],
        key: Callable[[Item], Hashable] = lambda item: item,
        *,
        empty: str = "",
        row_height: int = 1,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._draw, self._key = draw, key
        self.empty, self.row_height = empty, row_height
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self._frame = _Frame(0, Style(), {})

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    @property
    def current_name(self) -> str:
        """The first column of the row under the cursor, without the marks before it."""
        left = str(self._draw(self.items[self.cursor]).left) if self.items else ""
        return re.split(r"  +", re.sub(r"^(\s*[^\w\s]\s)*\s*", "", left))[0]

    def set_items(self, items: Sequence[Item], *, keep_cursor: bool = True) -> None:
        """Show these items.

        A sequence that is too long to scan provides a method `index_of(key)`.
        """
        before, old_cursor, self.items = self._current_key(), self.cursor, items
        found = self._index_of(before) if keep_cursor else 0
        self.cursor = max(0, min(old_cursor, len(items) - 1)) if found is None else found
        self.refresh()
        if self._current_key() != before:
            self.post_message(self.Highlighted(self))
        shorter = min(self.virtual_size.height, len(items) * self.row_height)
        if not keep_cursor and not self.scroll_y and shorter > self.size.height:
            # The scrollbar stays. Moving it means a new layout, which the rows need not wait for.
            self.call_after_refresh(self._size_to_items)
            return
        self._size_to_items()
        if not keep_cursor:
            self.scroll_to(y=0, animate=False, immediate=True)
        elif self.cursor != old_cursor:
            self.call_after_refresh(self._reveal)

    def move_to(self, key: Hashable) -> bool:
        """Put the cursor on the item with this key, if there is one."""
        index = self._index_of(key)
        if index is not None:
            self.action_step(index - self.cursor)
            self.call_after_refresh(self._reveal)
        return index is not None

    def action_step(self, rows: int) -> None:
        cursor = max(0, min(self.cursor + rows, len(self.items) - 1))
        if cursor != self.cursor:
            self.cursor = cursor
            self._reveal()
            self.refresh()
            self.post_message(self.Highlighted(self))

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(1, self.size.height // self.row_height - 1))

    async def on_click(self, event: events.Click) -> None:
        """Move the cursor on a click, and do what Enter does on a double click."""
        offset = event.get_content_offset(self)
        index = (offset.y + self.scroll_offset.y) // self.row_height if offset else -1
        if 0 <= index < len(self.items):
            self.action_step(index - self.cursor)
            if event.chain == 2 or not self.can_focus:
                self.app.simulate_key("enter")

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw a frame, working out once what all of its lines share."""
        self._frame = _Frame(self.scrollable_content_region.width, self.visual_style, {})
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, style, rows = self._frame
        index, part = divmod(y + self.scroll_offset.y, self.row_height)
        if index < len(self.items):
            style = self.get_visual_style("row-list--cursor") if index == self.cursor else style
            mark = "▸" if index == self.cursor and part == 0 else " "
            rows[index] = rows.get(index) or self._draw(self.items[index])
            content = _fitted(rows[index], part, width - 2)
        else:
            advice = [] if self.items else plain(self.empty, MUTED).wrap(max(1, width - 2))
            mark, content = " ", advice[y] if y < len(advice) else Content()
        # The line already fits, so Textual's wrapping, links and selection would be wasted work.
        padding = " " * (width - 1 - content.cell_length)
        parts = (mark, style), *content.render(style, end=""), (padding, style)
        return Strip(
            [Segment(text, look.rich_style) for text, look in parts if text],
            max(width, 1 + content.cell_length),
        )

    def _size_to_items(self) -> None:
        self.virtual_size = Size(0, len(self.items) * self.row_height)

    def _current_key(self) -> Hashable:
        return self._key(self.items[self.cursor]) if self.items else None

    def _index_of(self, key: Hashable) -> int | None:
        if key is None:
            return None
        if self.cursor < len(self.items) and self._key(self.items[self.cursor]) == key:
            return self.cursor
        if index_of := getattr(self.items, "index_of", None):
            return cast("int | None", index_of(key))
        return next((i for i, item in enumerate(self.items) if self._key(item) == key), None)

    def _reveal(self) -> None:
        self._size_to_items()
        region = Region(0, self.cursor * self.row_height, 1, self.row_height)
        self.scroll_to_region(region, animate=False, force=True, immediate=True, x_axis=False)


def _fitted(row: ListRow, part: int, width: int) -> Content:
    def content(text: str | Content, style: str = "") -> Content:
        return line(text, style) if isinstance(text, str) else text

    if part:
        return content(row.detail, MUTED).truncate(max(1, width), ellipsis=True)
    left, right = content(row.left), content(row.right, MUTED)
    right = right.truncate(max(1, width // 2, width - left.cell_length - 1), ellipsis=True)
    room = max(1, width - right.cell_length - bool(right))
    return left.truncate(room, ellipsis=True, pad=True) + (" " + right if right else "")


class FilterBox(Input):
    """A pane's filter. The arrow keys steer `rows` while typing, and Enter goes to them."""

    DEFAULT_CSS = "FilterBox { height: 1; padding: 0 1 !important; }"
    BINDINGS = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        Binding("enter", "to_rows", "To the list"),
    ]

    def __init__(self, rows: RowList[Any], placeholder: str = "^f filter") -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False
        self.rows = rows

    def fill(self, text: str) -> None:
        """Set the text as if it had been typed, so that more typing goes after it."""
        self.value = text
        self.cursor_position = len(text)

    def action_step(self, rows: int) -> None:
        self.rows.action_step(rows)

    async def action_to_rows(self) -> None:
        if self.rows.can_focus:
            self.rows.focus()
        else:  # In a dialog, Enter chooses the current row.
            await self.action_submit()
