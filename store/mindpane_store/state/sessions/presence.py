"""Which sessions are open, in this process or any other.

A mark is a file in the user's state folder, and counts only while its maker holds a lock on
it. The system drops that lock when the process ends, so a crash leaves no session open.
"""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mindpane_store.errors import explained
from mindpane_store.files import disk
from mindpane_store.files.names import user_files
from mindpane_store.files.workspace import Workspace

_ENDING = ".open"


@contextmanager
def held_open(workspace: Workspace, session_id: str) -> Iterator[None]:
    """Keep a session from being archived. The block may end on another thread than it began on."""
    folder = _marks(workspace)
    with ExitStack() as stack:
        # After a failure the chat goes on, and its next message takes it out of the archive.
        with workspace.warn_on_failure(), explained("mark the session as open in", folder):
            _mark(folder, _digest(workspace, session_id), stack)
        yield


def open_now(workspace: Workspace) -> Callable[[str], bool]:
    """Return a function that tells whether a session was open at the time of this call."""
    marks = user_files(_marks(workspace), (_ENDING,))
    held = {mark.name.partition(".")[0] for mark in marks if _is_held(mark.path)}
    return lambda session_id: bool(held) and _digest(workspace, session_id) in held


def _mark(folder: Path, digest: str, stack: ExitStack) -> None:
    disk.make_dirs(folder)
    for other in user_files(folder, (_ENDING,)):
        if not _is_held(other.path):
            _remove(other.path)
    mark = folder / f"{digest}.{os.urandom(8).hex()}{_ENDING}"
    # It gets its name only once it is locked, or another process could take it for stale.
    unnamed = mark.with_suffix(".new")
    descriptor = os.open(unnamed, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    stack.callback(os.close, descriptor)
    stack.callback(_remove, unnamed)
    stack.callback(_remove, mark)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.rename(unnamed, mark)


def _is_held(mark: str) -> bool:
    try:
        with open(mark, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def _remove(mark: Path | str) -> None:
    with suppress(OSError):
        os.unlink(mark)


def _marks(workspace: Workspace) -> Path:
    return workspace.state_folder.root / "open-sessions"


def _digest(workspace: Workspace, session_id: str) -> str:
    name = f"{os.path.realpath(workspace.data_dir)}\0{session_id}"
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:32]
