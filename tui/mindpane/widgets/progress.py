"""A line that shows how far some blocking work has got, and can stop it."""

import asyncio
import threading
from collections.abc import Callable
from typing import TypeVar

from mindpane.widgets.text import Label
from mindpane_store import StoreError

Result = TypeVar("Result")
Progress = Callable[[int, int], None]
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
        self._share = 0.0

    async def run(self, title: str, work: Callable[[Progress], Result]) -> Result:
        """Call `work` in a thread. It stops, if asked to, when it next reports progress."""
        if self.is_busy:
            raise StoreError("Something else is still running here", "Wait for it, or stop it.")
        stop = self._stop = threading.Event()
        self._share = 0.0

        def progress(done: int, total: int) -> None:
            if stop.is_set():
                raise _Stopped
            self._share = done / max(total, 1)

        def guarded() -> Result:
            try:
                return work(progress)
            except _Stopped:
                raise StoreError("Stopped", "Nothing was changed.") from None

        def draw() -> None:
            self.show(f"{title} {bar(self._share)} {self._share:.0%}")

        timer = self.set_interval(0.1, draw)
        self._set_busy(True)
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
