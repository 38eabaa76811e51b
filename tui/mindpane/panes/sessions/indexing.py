"""Run a large index build in a process of its own, which prints `STAGE DONE TOTAL` as it goes.

In the app it would compete with the screen for the interpreter, and leave its memory behind.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

from mindpane_store import Store
from mindpane_store.runtime.child_process import child_command, start_as_child

_FIRST_ROUND_SECONDS = 0.25


class Step(NamedTuple):
    stage: str
    done: int
    total: int

    def __str__(self) -> str:
        return f"{self.stage} {self.done:,} of {self.total:,}"


async def build(store: Store) -> AsyncIterator[Step]:
    """Closing the iterator ends the process. What it has committed by then is kept."""
    command = child_command(__name__, store)
    # Not asyncio's process, whose pipes stay open if the loop ends while it is being stopped.
    with Popen(
        command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True
    ) as child:
        try:
            while child.stdout and (report := await asyncio.to_thread(child.stdout.readline)):
                stage, done, total = report.decode().split()
                yield Step(stage, int(done), int(total))
        finally:
            child.kill()


def _reporter(stage: str) -> Callable[[int, int], None]:
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        if done == total or time.monotonic() >= due:
            due = time.monotonic() + 0.2
            print(stage, done, total, flush=True)  # This also ends it if its parent is gone.

    return report


def _read_newest_first(store: Store, report: Callable[[int, int], None]) -> None:
    """In rounds, each twice as long as the last. The list shows a round's rows when it ends."""
    catalog, seconds = store.catalog, _FIRST_ROUND_SECONDS
    catalog.tracker.scan()
    total = left = len(catalog.unread())

    def progress(done: int, of: int) -> None:
        report(total - of + done, total)

    while left:
        catalog.describe(progress, seconds=seconds)
        was_left, left, seconds = left, len(catalog.unread()), seconds * 2
        if left >= was_left:
            return


if __name__ == "__main__":
    _store = Store(*start_as_child(), on_warning=lambda problem: None)
    _store.catalog.database.recovering(lambda: _read_newest_first(_store, _reporter("Reading")))
    _store.search.refresh(_reporter("Indexing"))
