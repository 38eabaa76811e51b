"""A line that shows how far some blocking work has got, and can stop it."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from textual.app import ComposeResult
from textual.dom import DOMNode

from mindpane.widgets.dialogs import Dialog
from mindpane.widgets.text import Label
from mindpane_store import StoreError
from mindpane_store.files.progress import Progress

Result = TypeVar("Result")
_BAR = 20


def bar(share: float) -> str:
    filled = round(share * _BAR)
    return "█" * filled + "░" * (_BAR - filled)


class _Stopped(BaseException):
    """Raised inside the work. Like Ctrl+C, it must get past the handlers on its way."""


class ProgressLine(Label):
    """A progress bar for one piece of work at a time. It takes no room while idle."""

    def __init__(self) -> None:
        super().__init__(classes="caption")
        self.is_busy = False
        self._stop = threading.Event()
        self._done = 0, 1

    async def run(self, title: str, work: Callable[[Progress], Result]) -> Result:
        """Call `work` in a thread. It stops, if asked to, when it next reports progress."""
        if self.is_busy:
            raise StoreError("Something else is still running here", "Wait for it, or stop it.")
        stop = self._stop = threading.Event()
        self._done = 0, 1

        def progress(done: int, total: int) -> None:
            if stop.is_set():
                raise _Stopped
            self._done = done, total

        def guarded() -> Result:
            try:
                return work(progress)
            except _Stopped:
                raise StoreError("Stopped", "Nothing was changed.") from None

        def draw() -> None:
            done, total = self._done
            amount = f"{bar(done / total)} {done / total:.0%}" if total else f"{done:,} read"
            self.show(f"{title} {amount}".strip())

        timer = self.set_interval(0.1, draw)
        self._set_busy(True)
        draw()
        try:
            return await asyncio.to_thread(guarded)
        finally:
            stop.set()  # If the app is closing, the thread must not keep it waiting.
            timer.stop()
            self._set_busy(False)

    def stop(self) -> None:
        self._stop.set()

    def _set_busy(self, busy: bool) -> None:
        self.is_busy = busy
        if self.is_attached:
            self.show("")
            self.refresh_bindings()


class _Working(Dialog[None]):
    HINT = "esc Stop"

    def compose_body(self) -> ComposeResult:
        yield ProgressLine()

    def action_cancel(self) -> None:
        self.query_one(ProgressLine).stop()


async def with_progress(node: DOMNode, title: str, work: Callable[[Progress], Result]) -> Result:
    """Call `work` in a thread, behind a dialog that shows its progress and takes the keys."""
    await node.app.push_screen(dialog := _Working(title))
    try:
        return await dialog.query_one(ProgressLine).run("", work)
    finally:
        if dialog.is_current and node.app.is_running:
            await dialog.dismiss(None)
