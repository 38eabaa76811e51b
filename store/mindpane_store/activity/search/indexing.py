"""Run a large index build in a child process, and follow its progress.

In the app it would compete with the screen for the interpreter, and leave its memory behind.
"""

import asyncio
from collections.abc import AsyncIterator
from subprocess import DEVNULL, PIPE, Popen
from typing import NamedTuple

from mindpane_store.files.workspace import Workspace
from mindpane_store.system import python_command


class Step(NamedTuple):
    stage: str
    done: int
    total: int

    def __str__(self) -> str:
        return f"{self.stage} {self.done:,} of {self.total:,}"


async def build(workspace: Workspace) -> AsyncIterator[Step]:
    """Yield the build's steps. Closing the iterator stops it, and keeps what is committed."""
    command = python_command(
        "mindpane_store.child", workspace.data_dir, workspace.project_dir, "index"
    )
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
