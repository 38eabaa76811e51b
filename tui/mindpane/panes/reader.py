"""A pane that is one long page to read."""

import asyncio

from textual.app import ComposeResult

from mindpane.panes.base import Pane
from mindpane.runtime.services import Services
from mindpane.widgets.document import Block, Document
from mindpane.widgets.text import line
from mindpane_store.files.kinds import FileEvent


class ReaderPane(Pane):
    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.page = Document(classes="box")
        self.argument = ""

    def read_page(self) -> tuple[str, list[Block]]:
        """Return the page's title and content. It runs in a thread."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.page

    async def reload(self, changes: set[FileEvent]) -> None:
        title, blocks = await asyncio.to_thread(self.read_page)
        self.page.border_title = line(title)
        self.page.show(blocks, keep_place=True)

    async def enter(self, argument: str) -> None:
        self.page.reveal(0)
        if argument != self.argument:
            self.argument = argument
            self.request_reload()
