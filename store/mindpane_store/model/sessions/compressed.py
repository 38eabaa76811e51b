"""Zstandard files: Codex's old logs, and kept copies."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE

ENDING = ".zst"


@contextmanager
def opened(path: Path, report: Callable[[StoreError], None]) -> Iterator[BinaryIO]:
    """Open a compressed file as a stream. Damage ends the block, and is passed to `report`."""
    import zstandard

    with disk.opened(path) as file:
        try:
            yield unpacking(file or io.BytesIO())
        except zstandard.ZstdError as error:
            report(_damaged(error, path))


@contextmanager
def damage_in(path: Path) -> Iterator[None]:
    import zstandard

    try:
        yield
    except zstandard.ZstdError as error:
        raise _damaged(error, path) from None


def unpacking(file: BinaryIO) -> BinaryIO:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader
    return io.BufferedReader(reader(file, read_across_frames=True, closefd=False))


def packing(file: BinaryIO) -> BinaryIO:
    """Return a stream that compresses into `file`. Closing the stream leaves `file` open."""
    import zstandard

    return zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)


def _damaged(error: Exception, path: Path) -> StoreError:
    return StoreError(f"cannot be unpacked ({error})", "Restore it from a backup.", path)


def read_bytes(path: Path) -> bytes:
    data = bytearray()
    with disk.opened(path) as file, damage_in(path):
        for piece in disk.chunks(unpacking(file or io.BytesIO())):
            data += piece
            if len(data) > MAX_FILE_BYTES:
                cause = f"unpacks to more than the limit of {MAX_FILE_BYTES // MEBIBYTE} MiB"
                raise StoreError(cause, "Move it away.", path)
    return bytes(data)


def unpacked(data: bytes) -> bytes:
    """Decompress one frame from a database. Return no bytes if it is damaged."""
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(MAX_FILE_BYTES)
    except zstandard.ZstdError:
        return b""
