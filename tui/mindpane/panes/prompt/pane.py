"""Exactly what the next turn would send."""

import asyncio

from mindpane.panes.reader import ReaderPane
from mindpane.presentation.prompt_report import sections, summary
from mindpane.runtime.keys import action
from mindpane.widgets.document import Block, text_blocks
from mindpane_agent.chat.turn import Turn
from mindpane_store.files.kinds import FileEvent, Kind


class PromptPane(ReaderPane):
    """Show the next request. Its argument stands in for the next message."""

    WATCHES = frozenset(Kind)
    BINDINGS = [action("copy", "Copy the system prompt")]
    _system = ""

    async def reload(self, changes: set[FileEvent]) -> None:
        services = self.services
        self._turn = Turn(
            self.store,
            await asyncio.to_thread(services.model),
            self.argument,
            services.session_id,
            more_tools=services.mcp_tools,
            hub=services.hub,
        )
        await self._turn.expand()
        await super().reload(changes)

    def read_page(self) -> tuple[str, list[Block]]:
        prompt = self._turn.prompt()
        self._system = prompt.system
        blocks: list[Block] = []
        if not self.argument:
            blocks += text_blocks(
                "/prompt MESSAGE also shows what a message would recall, and why.\n", "muted"
            )
        for omission in prompt.left_out:
            blocks += text_blocks(f"Left out: {omission}\n", "warning")
        for heading, text in sections(prompt):
            blocks += text_blocks(f"▌{heading}", "primary") + text_blocks(f"{text}\n")
        return f"The next request: {summary(prompt)}", blocks

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._system)
        self.notify("Copied the system prompt.")
