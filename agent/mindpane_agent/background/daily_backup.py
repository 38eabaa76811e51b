"""Make the daily backups in a process of its own.

In a thread, a large backup would slow the screen, leave its memory behind and hold up quitting.
The process prints each warning, and then any failure, as a line of JSON.
"""

import asyncio
import json
import os
import signal
import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from mindpane_store import Store, StoreError
from mindpane_store.system import python_command


async def back_up(store: Store, now: datetime) -> None:
    """Run the daily backup. Cancelling ends its process, and the next start tries again."""

    def local_time_if_due() -> datetime | None:
        local = now.astimezone(store.profile.zone())
        with suppress(StoreError):  # The process reports it, after the other projects' backups.
            if not any(store.in_each_project(lambda there: there.backups.is_due(local))):
                return None
        return local

    if (local := await asyncio.to_thread(local_time_if_due)) is None:
        return
    command = python_command(__name__, store.data_dir, store.project_dir, local.isoformat())
    child = Popen(command, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL)
    try:
        output, _ = await asyncio.to_thread(child.communicate)
    finally:
        child.terminate()  # The thread then closes the pipe, even if the loop has ended.
        await asyncio.to_thread(child.wait)
    for line in output.splitlines():
        is_failure, cause, fix, path = json.loads(line)
        problem = StoreError(cause, fix, Path(path) if path else None)
        if is_failure:
            raise problem
        store.warn(problem)
    if child.returncode:
        cause = f"its process ended with status {child.returncode}"
        raise StoreError(cause, "Run `mindpane backup create` to see why.")


def _tell(problem: StoreError, *, is_failure: bool = False) -> None:
    print(json.dumps([is_failure, problem.cause, problem.fix, str(problem.path or "")]))


def _main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))  # So that the partial archive is removed.
    os.nice(5)
    data_dir, project_dir, moment = sys.argv[1:]
    store = Store(data_dir, project_dir, on_warning=_tell)
    now = datetime.fromisoformat(moment)
    try:
        store.in_each_project(lambda there: there.backups.daily(now))
    except StoreError as failure:
        _tell(failure, is_failure=True)


if __name__ == "__main__":
    _main()
