"""Read many entries on every core.

The workers are fresh interpreters that run `mindpane_store.child`. A fork is unsafe in a program
with threads, and `multiprocessing` would import the calling program's main module again. A worker
writes no file, and ends when its parent's end of the connection closes, as it does on a kill.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from subprocess import DEVNULL, Popen

from mindpane_store import system
from mindpane_store.activity.catalog.deriving import derive
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.reader import unread_bytes
from mindpane_store.activity.catalog.table import Entry, Rows
from mindpane_store.files import disk
from mindpane_store.files.erased import Erased
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MEBIBYTE

_ENTRIES_IN_A_TASK, _BYTES_IN_A_TASK = 64, 2 * MEBIBYTE


def derive_in_workers(workspace: Workspace, entries: list[Entry]) -> Iterator[Rows]:
    """Yield the rows of the entries that workers could read. The caller reads any others."""
    tasks, busy = deque(filter(None, _tasks(entries))), set[Connection]()

    def assign(worker: Connection) -> None:
        if tasks:
            worker.send([(key, origin.id, *rest) for key, origin, *rest in tasks.popleft()])
            busy.add(worker)

    with ExitStack() as stack:
        with suppress(OSError):
            for _ in range(min(system.CORES, len(tasks))):
                assign(_start(workspace, stack))
        while busy:
            for worker in busy.intersection(wait(busy)):
                pieces: list[Rows] = []
                busy.remove(worker)
                with suppress(EOFError, OSError):  # It died, and gets no more tasks.
                    pieces, is_done = worker.recv()
                    assign(worker) if is_done else busy.add(worker)
                yield from pieces


def serve(parent: Connection, origins: Mapping[int, Origin], erased: Erased) -> None:
    """Answer the parent's tasks until it closes the connection."""
    with suppress(EOFError, BrokenPipeError):
        while True:
            pieces = []
            entries = (
                Entry(key, origins[origin], *rest)
                for key, origin, *rest in parent.recv()
                if origin in origins
            )
            for piece in derive(entries, erased):
                pieces.append(piece)
                if not piece.is_last:
                    parent.send((pieces, False))
                    pieces = []
            parent.send((pieces, True))


def _start(workspace: Workspace, stack: ExitStack) -> Connection:
    ours, theirs = Pipe()
    stack.enter_context(ours)
    folders = workspace.data_dir, workspace.project_dir
    command = system.python_command("mindpane_store.child", *folders, "read")
    with theirs:
        child = Popen(command, stdin=theirs.fileno(), stdout=DEVNULL, stderr=DEVNULL)
    stack.enter_context(child)
    stack.callback(child.kill)
    return ours


def _tasks(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Group the entries. Long logs go first, so that no worker ends alone, and then the newest."""

    def urgency(entry: Entry) -> tuple[int, int]:
        modified, _, size, _ = disk.signature(entry.address) or (0, 0, 0, 0)
        return size // _BYTES_IN_A_TASK, modified

    task: list[Entry] = []
    total = 0
    for entry in sorted(entries, key=urgency, reverse=True):
        task.append(entry)
        total += unread_bytes(entry)
        if len(task) == _ENTRIES_IN_A_TASK or total >= _BYTES_IN_A_TASK:
            yield task
            task, total = [], 0
    yield task
