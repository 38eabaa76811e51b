"""Any file of the project, with the session and the prompt behind each line."""

import asyncio
import re
from pathlib import Path

from textual import on
from textual.app import ComposeResult

from mindpane.panes.base import Pane
from mindpane.presentation.instructions import place
from mindpane.runtime.keys import action
from mindpane.runtime.messages import OpenSession
from mindpane.runtime.services import Services
from mindpane.widgets.blame import BlameView
from mindpane.widgets.rows import RowList
from mindpane.widgets.text import line


class BlamePane(Pane):
    BINDINGS = [action("open", "Open the conversation")]
    WHY_NOT = {"open": "No log shows which session wrote this line."}

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._view = BlameView(self.store, is_numbered=True, classes="box")
        self._view.rows.empty = "Type /blame and a file, to see which session wrote each line."
        self._path: Path | None = None

    def compose(self) -> ComposeResult:
        yield self._view

    async def enter(self, argument: str) -> None:
        """Show a file, with the cursor on the line that a suffix `:LINE` names."""
        found = re.fullmatch(r"(.+?)(?::(\d{1,9}))?", argument)
        if found:
            self._path = await asyncio.to_thread(self.store.audit.locate, found[1])
            self._view.rows.empty = "Looking through the logs…"
        if self._path:
            await self._view.show(self._path, line(place(self._path, self.store.project_dir)))
        if found and found[2]:
            self._view.rows.action_step(int(found[2]) - 1 - self._view.rows.cursor)
        self.refresh_bindings()

    @on(RowList.Highlighted)
    def _moved(self) -> None:
        self.refresh_bindings()

    def available(self) -> dict[str, object]:
        return {"open": self._view.credit.session}

    def action_open(self) -> None:
        credit = self._view.credit
        self.post_message(OpenSession(credit.session or "", credit.message))
