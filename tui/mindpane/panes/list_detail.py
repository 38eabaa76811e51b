"""A pane that is a list, with the details of the current item under or beside it."""

import asyncio
from collections.abc import Hashable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal

from mindpane.panes.base import Pane
from mindpane.runtime.services import Services
from mindpane.widgets.document import Block, Document
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import line
from mindpane_store.files.kinds import FileEvent

Item = TypeVar("Item")


class ListDetailPane(Pane, Generic[Item]):
    DEFAULT_CSS = "ListDetailPane > .columns { RowList { width: 2fr; } Document { width: 3fr; } }"
    TITLE: ClassVar[str]
    EMPTY: ClassVar[str]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.rows = RowList(self.row, self.key, empty=self.EMPTY, classes="box")
        self.rows.border_title = self.TITLE
        self.detail = Document(classes="box")
        self.detail.display = False

    def read_items(self) -> Sequence[Item]:
        """Read the list's items. It runs in a thread."""
        raise NotImplementedError

    def row(self, item: Item) -> ListRow:
        raise NotImplementedError

    def key(self, item: Item) -> Hashable:
        return item

    def details(self, item: Item) -> tuple[str, list[Block]]:
        """Return the title and the body of an item's details."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Horizontal(self.rows, self.detail, classes="columns")

    async def reload(self, changes: set[FileEvent]) -> None:
        self.show_items(await asyncio.to_thread(self.read_items))

    def show_items(self, items: Sequence[Item]) -> None:
        self.rows.set_items(items)
        self._show_details()

    @on(RowList.Highlighted)
    def _show_details(self, moved: RowList.Highlighted | None = None) -> None:
        item = self.rows.current
        self.detail.display = item is not None
        if item is not None:
            title, blocks = self.details(item)
            self.detail.border_title = line(title)
            self.detail.show(blocks, keep_place=not moved)
