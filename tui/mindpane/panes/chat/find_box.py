"""The line under the transcript in which to type what to find."""

import asyncio

from textual.binding import Binding
from textual.widgets import Input

from mindpane.runtime.workers import in_worker
from mindpane.widgets.transcript import Transcript


class FindBox(Input):
    DEFAULT_CSS = "FindBox { height: 1; padding: 0 1 !important; }"
    BINDINGS = [
        Binding("enter,down", "step(1)", "Next"),
        Binding("up", "step(-1)", "Previous"),
        Binding("escape", "close", "Close"),
    ]

    def __init__(self, transcript: Transcript) -> None:
        super().__init__(placeholder="Find in this session", compact=True)
        self.cursor_blink = False
        self._transcript, self._finding = transcript, asyncio.Lock()

    @in_worker
    async def on_input_changed(self, event: Input.Changed) -> None:
        async with self._finding:  # Keys that arrive during one search share the next.
            if event.value == self.value:
                await self._transcript.find(event.value)

    @in_worker
    async def action_step(self, direction: int) -> None:
        async with self._finding:
            self._transcript.step_match(direction)

    def action_close(self) -> None:
        """Close the box. The matches stay marked, and the transcript's keys step through them."""
        self.screen.set_focus(self._transcript)
        self.display = False
