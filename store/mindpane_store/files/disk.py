"""The system calls beneath the write path: bounded reads and durable writes."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

from mindpane_store import system
from mindpane_store.errors import ConflictError, StoreError, explained
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE

TEMPORARY_SUFFIX = ".mindpane-tmp"
_CHUNK = 256 * 1024
_BUFFER = 64 * 1024

Signature = tuple[int, int, int, int]


def signature_of(status: os.stat_result) -> Signature:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def signature(path: Path | str) -> Signature | None:
    try:
        return signature_of(os.stat(path))
    except OSError:
        return None


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO | None]:
    """Open a regular file for reading, or yield None if there is no file."""
    with explained("read", path):
        try:
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            descriptor = -1
        if descriptor < 0:
            yield None
            return
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise StoreError("is not a regular file", "Move it out of the way.", path)
        with open(descriptor, "rb", _BUFFER) as file:
            yield file


def read_bytes(path: Path) -> bytes | None:
    with opened(path) as file:
        return read_all(file, path) if file else None


def read_all(file: BinaryIO, path: Path) -> bytes:
    if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
        cause = f"is larger than the limit of {MAX_FILE_BYTES // MEBIBYTE} MiB"
        raise StoreError(cause, "Split it or move it away.", path)
    return file.read()


def holds(path: Path, data: bytes | None) -> bool:
    """Return True if the file has exactly these bytes."""
    with opened(path) as file:
        if file is None or data is None:
            return file is None and data is None
        if os.fstat(file.fileno()).st_size != len(data):
            return False
        offset = 0
        while chunk := file.read(_CHUNK):
            if not data.startswith(chunk, offset):
                return False
            offset += len(chunk)
        return offset == len(data)


def make_dirs(folder: Path, mode: int = 0o700) -> None:
    """Create a folder and its parents durably, each with `mode`."""
    if folder.is_dir():
        return
    make_dirs(folder.parent, mode)
    folder.mkdir(mode, exist_ok=True)
    sync_dir(folder.parent)


def sync_dir(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        system.sync(descriptor)
    finally:
        os.close(descriptor)


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def copy_owner_and_mode(source: os.stat_result, descriptor: int) -> None:
    with suppress(PermissionError):
        os.fchown(descriptor, source.st_uid, source.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(source.st_mode))


@contextmanager
def staged(target: Path, data: bytes, new_mode: int = 0o600) -> Iterator[Path]:
    """Write `data` to a synced and verified temporary file, which is removed unless renamed."""
    temporary = target.parent / f".{target.name[:50]}.{os.urandom(4).hex()}{TEMPORARY_SUFFIX}"
    existing = target.stat() if target.exists() else None
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(temporary, flags, 0o600 if existing else new_mode)
    try:
        if existing:
            copy_owner_and_mode(existing, descriptor)
        write_all(descriptor, data)
        system.sync(descriptor)
        if not holds(temporary, data):
            raise StoreError("what was written did not read back", "Check the disk.", target)
        yield temporary
    finally:
        os.close(descriptor)
        temporary.unlink(missing_ok=True)


def replace_file(target: Path, data: bytes) -> None:
    """Atomically write a file that only mindpane touches. User files go through `Folder`."""
    with explained("write", target):
        make_dirs(target.parent)
        with staged(target, data) as temporary:
            os.replace(temporary, target)
        sync_dir(target.parent)


def create_file(target: Path, data: bytes) -> None:
    """Write a new, private file that the user named, whole or not at all."""
    if os.path.lexists(target):
        raise ConflictError("already exists", "Name another file, or delete it.", target)
    with explained("write", target), staged(target, data) as temporary:
        os.rename(temporary, target)


def remove(*paths: Path) -> None:
    """Delete files that only mindpane touches, if they are there."""
    for path in paths:
        with explained("remove", path):
            path.unlink(missing_ok=True)


def append_bytes(path: Path, data: bytes, new_mode: int = 0o600, *, sync: bool = True) -> None:
    """Append in place. If that fails midway, the part that was written is taken back."""
    is_new = not path.exists()
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, new_mode)
    try:
        before = os.fstat(descriptor).st_size
        try:
            write_all(descriptor, data)
            if sync:
                system.sync(descriptor)
        except OSError:
            _take_back(path, before, data)
            raise
    finally:
        os.close(descriptor)
    if is_new and sync:
        sync_dir(path.parent)


def _take_back(path: Path, size: int, attempted: bytes) -> None:
    with suppress(OSError), open(path, "r+b") as file:
        file.seek(size)
        # Anything else there is another program's append, and must stay.
        if attempted.startswith(file.read()):
            file.truncate(size)


def chunks(file: IO[bytes], size: int | None = None) -> Iterator[bytes]:
    """Yield the next `size` bytes in pieces, or all that is left."""
    if size is None:
        yield from iter(partial(file.read, MEBIBYTE), b"")
    while size and (chunk := file.read(min(size, MEBIBYTE))):
        size -= len(chunk)
        yield chunk
