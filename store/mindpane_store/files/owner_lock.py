"""Take the lock that another agent takes while it rewrites one of its own files."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mindpane_store.errors import LockTimeoutError, explained

_STALE_SECONDS = 10


@contextmanager
def owner_lock(lock: Path | None) -> Iterator[None]:
    """Hold the lock: a directory, which counts as abandoned once it has not been touched lately."""
    if lock is None or not lock.parent.is_dir():
        yield
        return
    with explained("take the agent's lock", lock):
        _acquire(lock)
    released = threading.Event()
    toucher = threading.Thread(target=_keep_fresh, args=(lock, released), daemon=True)
    toucher.start()
    try:
        yield
    finally:
        released.set()
        toucher.join()
        with suppress(OSError):
            lock.rmdir()


def _acquire(lock: Path) -> None:
    deadline = time.monotonic() + 2 * _STALE_SECONDS
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            os.mkdir(lock)
            return
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > _STALE_SECONDS:
                lock.rmdir()
        time.sleep(0.005)
    raise LockTimeoutError("the agent keeps its config locked", "Try again.", lock)


def _keep_fresh(lock: Path, released: threading.Event) -> None:
    """Touch the lock, so that the agent does not break it during a long change of ours."""
    while not released.wait(_STALE_SECONDS / 5):
        with suppress(OSError):
            os.utime(lock)
