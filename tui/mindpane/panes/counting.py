"""Wait for usage, whose first count reads every log."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from textual.widget import Widget

Result = TypeVar("Result")
_REPORT_SECONDS = 0.3


async def counting(box: Widget, count: Callable[[Callable[[int, int], None]], Result]) -> Result:
    """Run `count` in a thread, with progress on the border of `box`.

    Cancelling stops the thread.
    """
    stopped, loop = threading.Event(), asyncio.get_running_loop()
    due = time.monotonic() + _REPORT_SECONDS

    def progress(done: int, total: int) -> None:
        nonlocal due
        if stopped.is_set():
            raise asyncio.CancelledError
        if time.monotonic() > due:
            due = time.monotonic() + _REPORT_SECONDS
            text = f"counting {done:,} of {total:,}"
            loop.call_soon_threadsafe(setattr, box, "border_subtitle", text)

    try:
        return await asyncio.to_thread(count, progress)
    finally:
        stopped.set()
