"""A copy of both folders as they stood at one instant, made without holding up writers.

Files are copied with no lock held. Then, under the locks, only those that changed meanwhile
are copied again.
"""

import hashlib
import io
import os
import stat
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from mindpane_store.care.backups.contents import ArchiveLayout
from mindpane_store.errors import LockTimeoutError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.limits import MEBIBYTE

_CLOCK_TICK_NS = 20_000_000
_ATTEMPTS = 5


class Copy(NamedTuple):
    sha256: str
    size: int
    mode: int
    modified: float
    offset: int


class Snapshot:
    """Copies of files, by their names in an archive. The bytes are in an unnamed temporary file."""

    def __init__(self, spool: IO[bytes] | None) -> None:
        self.spool = spool
        self.files: dict[str, Copy] = {}
        self.skipped: dict[str, StoreError] = {}

    def add(self, name: str, chunks: Iterable[bytes], mode: int, modified: float) -> None:
        digest, size = hashlib.sha256(), 0
        offset = self.spool.seek(0, os.SEEK_END) if self.spool else 0
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
            if self.spool:
                self.spool.write(chunk)
        self.files[name] = Copy(digest.hexdigest(), size, mode & 0o777, modified, offset)

    def chunks(self, name: str) -> Iterator[bytes]:
        assert self.spool
        copy = self.files[name]
        self.spool.seek(copy.offset)
        for start in range(0, copy.size, MEBIBYTE):
            yield self.spool.read(min(MEBIBYTE, copy.size - start))


class _Scratch(io.FileIO):
    """A temporary file that remembers a failed write, so that it is not blamed on the archive."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def scratch_file(near: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file on the same disk as `near`, since the system's may be in memory."""
    place = next((p for p in (near, *near.parents) if os.path.isdir(p)), near)
    if not os.access(place, os.W_OK):
        place = Path(tempfile.gettempdir())
    action = "write a temporary copy of the files here"
    with explained(action, place), tempfile.TemporaryFile(dir=place) as nameless:
        raw = _Scratch(os.dup(nameless.fileno()), "r+")
    try:
        yield io.BufferedRandom(raw)
    except Exception:
        if raw.failure:
            with explained(action, place):
                raise raw.failure from None
        raise
    finally:
        raw.close()  # Close without flushing, as nobody will read the rest.


def capture(layout: ArchiveLayout, snapshot: Snapshot, progress: Progress = no_progress) -> None:
    seen: dict[str, disk.Signature | None] = {}
    paths = layout.files({})
    for done, (name, path) in enumerate(paths.items()):
        progress(done, len(paths))
        with suppress(_Unreadable):
            seen[name] = _copy(snapshot, name, path)
    with _locked(layout):
        paths = layout.files(snapshot.skipped)
        for name, path in paths.items():
            try:
                if not seen.get(name) or seen[name] != disk.signature(path):
                    _copy(snapshot, name, path)
            except _Unreadable as error:
                snapshot.skipped[name] = error.args[0]
    _keep_only(snapshot, paths.keys() - snapshot.skipped.keys())


class _Unreadable(Exception):
    """The file that is being copied cannot be read, as opposed to a failure of the target disk."""


def _keep_only(snapshot: Snapshot, names: Collection[str]) -> None:
    snapshot.files = {n: copy for n, copy in sorted(snapshot.files.items()) if n in names}


def _copy(snapshot: Snapshot, name: str, path: str) -> disk.Signature | None:
    """Copy a file into the snapshot.

    Return its signature, or None if it is too new to be trusted.
    """
    for _ in range(_ATTEMPTS):
        started = time.time_ns()
        try:
            status = os.stat(path)
        except OSError:
            snapshot.files.pop(name, None)
            return None
        snapshot.add(name, _read(Path(path)), stat.S_IMODE(status.st_mode), status.st_mtime)
        # Editors and other agents take no lock, and may have been halfway through a save.
        if (signature := disk.signature_of(status)) == disk.signature(path):
            return signature if started - status.st_ctime_ns > _CLOCK_TICK_NS else None
    return None


def _read(path: Path) -> Iterator[bytes]:
    try:
        with disk.opened(path) as file:
            yield from disk.chunks(file) if file else ()
    except StoreError as error:
        raise _Unreadable(error) from error


@contextmanager
def _locked(layout: ArchiveLayout) -> Iterator[None]:
    with ExitStack() as locks:
        for folder in layout.folders.values():
            try:
                if folder.root.is_dir():
                    locks.enter_context(folder.lock())
            except LockTimeoutError:
                raise
            except StoreError:
                continue  # Nobody can write to it, and it needs a backup all the more.
        yield
