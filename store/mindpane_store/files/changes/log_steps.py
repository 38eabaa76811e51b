"""The steps that change a log as a stream. Their records hold nothing that was said in it."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import zstandard

from mindpane_store import system
from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.changes.file_swap import staged_path
from mindpane_store.files.changes.step import Step, remove_emptied
from mindpane_store.files.folder import refuse_unwritable
from mindpane_store.limits import MEBIBYTE

Splice = tuple[int, bytes, bytes]  # An offset, the bytes that stand there, and their replacement.
_HEADER_BYTES = 256 * 1024


@dataclass(kw_only=True)
class LogStep(Step):
    """A log may point into this one if it is in the folder `heirs` and its start has `name`."""

    heirs: str = ""
    name: str = ""
    _known_until: float | None = None  # Set for an undo, which would leave a later pointer wrong.

    def _refuse_later_heirs(self) -> None:
        for log in Path(self.heirs).rglob("*.jsonl") if self.heirs and self._known_until else ():
            if log.stat().st_mtime > (self._known_until or 0):
                with open(log, "rb") as file:
                    if self.name.encode() in file.readline(_HEADER_BYTES):
                        cause = "was continued or forked since, so the change cannot be taken back"
                        fix = "Move the project back instead, or run `mindpane undo --skip`."
                        raise StoreError(cause, fix, log)


@dataclass
class Rewrite(LogStep):
    """Replace short runs of bytes in a file, which keeps its time and all that is added to it.

    `swaps` holds each old text with its new one and its offsets, unpacked ones for a `.zst` file.
    """

    swaps: list[tuple[str, str, list[int]]]

    @classmethod
    def of(cls, path: Path, splices: Iterable[Splice]) -> "Rewrite":
        offsets: dict[tuple[bytes, bytes], list[int]] = {}
        for offset, old, new in splices:
            offsets.setdefault((old, new), []).append(offset)
        swaps = [(os.fsdecode(old), os.fsdecode(new), at) for (old, new), at in offsets.items()]
        return cls(str(path), swaps)

    def splices(self) -> list[Splice]:
        swaps = ((os.fsencode(old), os.fsencode(new), at) for old, new, at in self.swaps)
        return sorted((offset, old, new) for old, new, at in swaps for offset in at)

    def shifted(self, offset: int) -> int:
        """Return where the byte at this offset is afterwards."""
        return offset + sum(len(new) - len(old) for at, old, new in self.splices() if at < offset)

    def reverse(self) -> "Rewrite":
        back, shift = [], 0
        for offset, old, new in self.splices():
            back.append((offset + shift, new, old))
            shift += len(new) - len(old)
        return replace(self, swaps=self.of(Path(self.path), back).swaps)

    def is_done(self) -> bool:
        offset, old, new = self.splices()[0]
        with unpacked(Path(self.path)) as source:
            if source is None:
                return True
            source.seek(offset)
            found = source.read(max(len(old), len(new)))
        # One may be the start of the other, and then the longer one counts.
        return found.startswith(new) and not (len(old) > len(new) and found == old)

    def prepare(self, change_id: str) -> None:
        path = Path(self.path)
        refuse_unwritable(path, None)
        self._refuse_later_heirs()
        with unpacked(path) as source:
            if source:
                _stage(path, change_id, self._spliced(source))

    def carry_out(self, change_id: str) -> None:
        path = Path(os.path.realpath(self.path))
        staged = staged_path(path, change_id)
        with explained("save", path), open(path, "rb") as previous:
            status, is_plain = os.fstat(previous.fileno()), path.suffix != ".zst"
            if is_plain:  # An agent in another folder may add to a log that all projects share.
                growth = sum(len(new) - len(old) for _, old, new in self.splices())
                previous.seek(staged.stat().st_size - growth)
                if added := previous.read():
                    disk.append_bytes(staged, added)
            os.utime(staged, ns=(status.st_atime_ns, status.st_mtime_ns))
            os.replace(staged, path)
            if is_plain and (added := previous.read()):
                disk.append_bytes(path, added)
            disk.sync_dir(path.parent)

    def _spliced(self, source: BinaryIO) -> Iterator[bytes]:
        position = 0
        for offset, old, new in self.splices():
            yield from disk.chunks(source, offset - position)
            if source.read(len(old)) != old:
                raise self.changed_since()
            yield new
            position = offset + len(old)
        yield from disk.chunks(source)


@dataclass
class Extend(LogStep):
    """Add `size` bytes to a file of `start` bytes, or make the file if `start` is None."""

    start: int | None
    root: str
    size: int = 0
    checksum: int = 0
    _content: Callable[[], Iterable[bytes]] = field(default=tuple, repr=False)
    _modified: float | None = None

    def reverse(self) -> "Extend":
        kind = Extend if isinstance(self, Shorten) else Shorten
        added = self.size, self.checksum
        return kind(self.path, self.start, self.root, *added, heirs=self.heirs, name=self.name)

    def is_done(self) -> bool:
        return self._length() != self.start and self._added() == (self.size, self.checksum)

    def prepare(self, change_id: str) -> None:
        def whole() -> Iterator[bytes]:
            with disk.opened(path) as file:
                yield from disk.chunks(file) if file else ()
            for chunk in self._content():
                self.size += len(chunk)
                self.checksum = zlib.crc32(chunk, self.checksum)
                yield chunk

        refuse_unwritable(path := Path(self.path), None)
        self.size = self.checksum = 0
        _stage(path, change_id, whole())
        if self._modified:
            with explained("save", path):
                os.utime(staged_path(path, change_id), (self._modified, self._modified))

    def prepare_again(self, change_id: str) -> None:
        if not staged_path(Path(self.path), change_id).exists():
            raise self.changed_since("cannot be written again without its archive")

    def carry_out(self, change_id: str) -> None:
        if self._length() != self.start:
            raise self.changed_since()
        with explained("save", path := Path(os.path.realpath(self.path))):
            os.replace(staged_path(path, change_id), path)
            disk.sync_dir(path.parent)

    def _length(self) -> int | None:
        return found[2] if (found := disk.signature(self.path)) else None

    def _added(self) -> tuple[int, int]:
        size = checksum = 0
        with disk.opened(Path(self.path)) as file:
            if file:
                file.seek(self.start or 0)
                for chunk in disk.chunks(file, self.size):
                    size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
        return size, checksum


class Shorten(Extend):
    """Take an `Extend` back, unless the file has gone on since."""

    def is_done(self) -> bool:
        return self._length() in (self.start, None)

    def prepare(self, change_id: str) -> None:
        self._refuse_later_heirs()
        is_as_left = self._length() == (self.start or 0) + self.size and self.reverse().is_done()
        if not (self.is_done() or is_as_left):
            raise self.changed_since("has gone on since, so the change cannot be taken back")

    prepare_again = prepare

    def carry_out(self, change_id: str) -> None:
        with explained("put back", path := Path(self.path)):
            path.unlink() if self.start is None else os.truncate(path, self.start)
        remove_emptied(path, self.root)


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO | None]:
    """Open a file, unpacking it if it is compressed. Yield None if there is none."""
    with disk.opened(path) as file:
        try:
            if file and path.suffix == ".zst":
                yield zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            else:
                yield file
        except zstandard.ZstdError as error:
            raise StoreError(f"cannot be unpacked ({error})", "Move it away.", path) from None


def _stage(path: Path, change_id: str, content: Iterable[bytes]) -> None:
    staged = staged_path(path, change_id)
    with explained("save", path), ExitStack() as stack:
        disk.make_dirs(staged.parent)
        descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o600)
        out = file = stack.enter_context(open(descriptor, "wb", MEBIBYTE))
        if path.exists():
            disk.copy_owner_and_mode(path.stat(), descriptor)
        if path.suffix == ".zst":
            out = zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)
        for chunk in content:
            out.write(chunk)
        if out is not file:
            out.close()
        file.flush()
        system.sync(descriptor)
