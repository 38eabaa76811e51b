"""A lock between processes, which the system releases when its holder ends."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mindpane_store.errors import explained
from mindpane_store.files import disk

_POLL_SECONDS = 0.002
_PROBE_SECONDS = 0.05  # `is_held` in another process holds the lock for a moment.


class Lease:
    """An exclusive lock on a file. Another thread than the one that took it may release it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.release: Callable[[], None] = lambda: None

    def take(self, patience: float = 0.0) -> bool:
        """Take the lock, and return False if it is not free within `patience` seconds."""
        from filelock import FileLock, Timeout  # It is slow to import, and only writers need it.

        with explained("lock", self._path):
            disk.make_dirs(self._path.parent)
            lock = FileLock(self._path, mode=0o600, thread_local=False, preserve_lock_file=True)
            try:
                lock.acquire(patience + _PROBE_SECONDS, _POLL_SECONDS)
            except Timeout:
                return False
        self.release = lock.release
        return True

    @contextmanager
    def holding(self, patience: float, refusal: Exception) -> Iterator[None]:
        """Hold the lock for the block. Raise `refusal` if it is not free in time."""
        if not self.take(patience):
            raise refusal
        try:
            yield
        finally:
            self.release()

    def is_held(self) -> bool:
        """Return True if the lock is taken. Asking filelock would need write access to the file."""
        with disk.opened(self._path) as file:
            try:
                if file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
