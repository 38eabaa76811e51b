"""All kept versions of one file, in one append-only log.

A record is a JSON header line, then `length` bytes of zlib data: the difference from the
record before it, or from nothing if the header says `whole`.
"""

import os
import struct
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import orjson

from mindpane_store.errors import NotFoundError, StoreError, explained
from mindpane_store.files import delta, disk
from mindpane_store.limits import MEBIBYTE

KEEP_VERSIONS = 200
KEEP_DAYS = 30
COMPACT_AT = 2 * KEEP_VERSIONS
# A large file that changes all over would fill the disk long before it had that many versions.
MAX_CHANGE_BYTES = 64 * MEBIBYTE
KEEP_LARGE_VERSIONS = 10
OUTSIDE = "outside edit"
UNDO_NOTE = "undo of version"
HEADER_START = b'{"file":'
_MAX_NOTE = 200
_DAY = 86_400


class Version(NamedTuple):
    """The state of a file after one change. `size` is None if the file did not exist.

    `change` is the id of the recorded change to several files that it was part of, if any.
    """

    number: int
    time: float
    author: str
    size: int | None
    checksum: int
    note: str
    change: str = ""


class _Record(NamedTuple):
    version: Version
    whole: bool
    offset: int
    length: int


class Journal:
    """Writing needs the folder's lock; reading does not. `kept` gives what is kept of a file."""

    def __init__(
        self, log: Path, name: str = "", kept: Callable[[bytes | None], bytes | None] = lambda d: d
    ) -> None:
        self.log, self.name, self._kept = log, name, kept
        self._seen: disk.Signature | None = None
        self._records: list[_Record] = []
        self._has_gaps = False  # Whether the last scan met bytes that are no record.
        self._newest: bytes | None = None  # The last version's content, if at hand.
        self._mutex = threading.RLock()  # Threads that only read share these fields too.

    def versions(self) -> list[Version]:
        """List the versions, oldest first. Version 0 records that the file did not exist."""
        with self._mutex:
            return [record.version for record in self._scan()]

    def content(self, number: int) -> bytes | None:
        with self._mutex:
            try:
                return self._content(number)
            except StoreError:
                # Another process may have compacted the log while it was being read.
                return self._content(number)

    def ends_with(self, content: bytes | None) -> bool:
        with self._mutex:
            records = self._scan()
            if not records:
                return False
            if content is not None and content is self._newest:
                return True
            newest = records[-1].version
            return (newest.size, newest.checksum) == identity(self._kept(content))

    def keep(self, content: bytes | None, when: float | None = None) -> None:
        """Make sure that `content`, which is about to be replaced, is safe in the log."""
        with self._mutex:
            if not self.ends_with(content):
                self.add(content, OUTSIDE, when=when, sync=content is not None)
            elif content is None or self._newest_content() is not None:
                self._newest = self._kept(content)
            else:
                self.add(content, OUTSIDE, "kept again, after damage to history", sync=True)

    def add(
        self,
        content: bytes | None,
        author: str,
        note: str = "",
        *,
        when: float | None = None,
        sync: bool = False,
        change: str = "",
    ) -> None:
        with self._mutex:
            records, base, content = self._scan(), self._newest_content(), self._kept(content)
            number = records[-1].version.number + 1 if records else int(content is not None)
            when = believable(time.time() if when is None else when)
            version = Version(
                number, when, _short(author), *identity(content), _short(note), change
            )
            packed = _packed(base or b"", content or b"")
            header = self._header(version, not base, packed)
            end = records[-1].offset + records[-1].length if records else 0
            with explained("keep the old version in", self.log):
                disk.make_dirs(self.log.parent)
                if self._seen and self._seen[2] > end:
                    os.truncate(self.log, end)  # The remains of a writer that was killed.
                disk.append_bytes(self.log, header + packed, sync=sync)
            self._records = [*records, _Record(version, not base, end + len(header), len(packed))]
            self._seen, self._newest = disk.signature(self.log), content
            if wanted := _worth_keeping(self._records):
                with suppress(StoreError):  # The longer log is still a good one.
                    self._compact(wanted)

    def intact(self) -> tuple[list[Version], bool]:
        """Return the versions that can be read, and whether the log is undamaged."""
        with self._mutex:
            records, content = self._scan(), bytearray()
            good: list[Version] = []
            for record, _ in self._replay(records, content) if records else ():
                version = record.version
                found = identity(None if version.size is None else content)
                is_in_order = not good or version.number > good[-1].number
                if is_in_order and found == (version.size, version.checksum):
                    good.append(version)
            return good, len(good) == len(records) and not self._has_gaps

    def drop_damage(self) -> None:
        with self._mutex:
            self._newest = None
            self._compact(set(self.intact()[0]))

    def replayed(self, file: BinaryIO) -> Iterator[tuple[Version, bytearray, bytes]]:
        """Yield each version of an open log, with its content and the delta that led to it."""
        content = bytearray()
        for record in self._records_in(file, file.seek(0, os.SEEK_END)):
            yield record.version, content, _step(file, record, content)[1]

    def packed(self, versions: Iterable[tuple[Version, bytes | None]]) -> Iterator[bytes]:
        """Serialise these versions as a whole log."""
        base = b""
        for version, content in versions:
            size, checksum = identity(content)
            packed = _packed(base, content or b"")
            yield self._header(version._replace(size=size, checksum=checksum), not base, packed)
            yield packed
            base = content or b""

    def _content(self, number: int) -> bytes | None:
        records = self._scan()
        stop = next((i for i, r in enumerate(records) if r.version.number == number), None)
        if stop is None:
            fix = "Run `mindpane history` on the file to see its versions."
            raise NotFoundError(f"{self.name} has no version {number}", fix)
        version = records[stop].version
        if version.size is None:
            return None
        start = max((i for i in range(stop + 1) if records[i].whole), default=0)
        content = bytearray()
        for _ in self._replay(records[start : stop + 1], content):
            pass
        if (version.size, version.checksum) != identity(content):
            fix = "Pick another version, or restore a backup."
            raise StoreError(f"version {number} of {self.name} is damaged", fix, self.log)
        return bytes(content)

    def _newest_content(self) -> bytes | None:
        if self._newest is not None or not self._records:
            return self._newest
        try:
            return self._content(self._records[-1].version.number)
        except StoreError:
            return None  # Start afresh with a whole copy, so that damage does not spread.

    def _compact(self, wanted: set[Version]) -> None:
        newest, content = self._newest, bytearray()
        parts: list[bytes] = []
        base: bytes | None = None  # What was last kept, while versions are being left out.
        follows = False
        records = self._records
        for index, (record, packed) in enumerate(self._replay(records, content)):
            whole, is_wanted = record.whole, record.version in wanted
            if is_wanted:
                if not follows and not whole:
                    packed, whole = _packed(base or b"", bytes(content)), not base
                parts += (self._header(record.version, whole, packed), packed)
                if index + 1 < len(records) and records[index + 1].version not in wanted:
                    base = bytes(content)
            follows = is_wanted
        disk.replace_file(self.log, b"".join(parts))
        self._scan()
        self._newest = newest

    def _header(self, version: Version, whole: bool, packed: bytes) -> bytes:
        name = os.fsencode(self.name).decode(errors="replace")
        fields = {"file": name, **version._asdict(), "whole": whole, "length": len(packed)}
        return orjson.dumps(fields) + b"\n"

    def _replay(
        self, records: list[_Record], content: bytearray
    ) -> Iterator[tuple[_Record, bytes]]:
        """Make `content` each version in turn, yielding its record and stored bytes."""
        with explained("read", self.log), open(self.log, "rb") as file:
            for record in records:
                yield record, _step(file, record, content)[0]

    def _scan(self) -> list[_Record]:
        current = disk.signature(self.log)
        if current == self._seen:
            return self._records
        self._has_gaps = False
        with disk.opened(self.log) as file:
            records = self._records_in(file, current[2]) if file and current else []
        self._records, self._seen, self._newest = records, current, None
        return records

    def _records_in(self, file: BinaryIO, size: int) -> list[_Record]:
        records: list[_Record] = []
        file.seek(0)
        while (start := file.tell()) < size:
            if record := self._next_record(file, size):
                records.append(record)
                file.seek(record.length, os.SEEK_CUR)
                continue
            # Damage in the middle must not hide the versions after it.
            self._has_gaps = True
            file.seek(start + 1)
            found = file.read().find(HEADER_START)
            file.seek(start + 1 + found if found >= 0 else size)
        return records

    def _next_record(self, file: BinaryIO, log_size: int) -> _Record | None:
        try:
            fields = {"change": ""} | orjson.loads(file.readline(1 << 16))
            version = Version(*(fields[name] for name in Version._fields))
            record = _Record(version, fields["whole"], file.tell(), fields["length"])
            sound = all(map(isinstance, (*version, fields["file"], record.length), _FIELD_TYPES))
            if not (sound and 0 < record.length <= log_size - record.offset):
                return None
        except (ValueError, KeyError, TypeError):
            return None
        self.name = self.name or fields["file"]
        if version.time < 0:  # Release 0.1 copied such a time from the file.
            return record._replace(version=version._replace(time=0.0))
        return record if version.time < 1e11 else None


_FIELD_TYPES = (int, int | float, str, int | None, int, str, str, str, int)


def believable(file_time: float) -> float:
    """Clamp a file's time to between 1970 and now."""
    return min(max(file_time, 0.0), time.time())


def identity(content: bytes | bytearray | None) -> tuple[int | None, int]:
    """Return a version's size and checksum."""
    return (None, 0) if content is None else (len(content), zlib.crc32(content))


def _step(file: BinaryIO, record: _Record, content: bytearray) -> tuple[bytes, bytes]:
    """Update `content` to the record's version. Return its delta, packed and unpacked."""
    file.seek(record.offset)
    packed = file.read(record.length)
    if record.whole:
        content.clear()
    try:
        delta.apply(content, change := zlib.decompress(packed))
    except (zlib.error, struct.error):
        content.clear()  # The checksum then shows which versions are affected.
        return packed, b""
    return packed, change


def _packed(old: bytes, new: bytes) -> bytes:
    return zlib.compress(delta.difference(old, new), 1)


def _short(text: str) -> str:
    return text[:_MAX_NOTE].encode(errors="replace").decode()


def _worth_keeping(records: list[_Record]) -> set[Version]:
    """Choose the versions to keep, or none if the log is not due for compaction."""
    changes = records[-1].offset - records[0].offset - records[0].length
    if changes > MAX_CHANGE_BYTES and len(records) >= 2 * KEEP_LARGE_VERSIONS:
        return {record.version for record in records[-KEEP_LARGE_VERSIONS:]}
    if len(records) < COMPACT_AT:
        return set()
    since = time.time() - KEEP_DAYS * _DAY
    by_day = {r.version.time // _DAY: r.version for r in records if r.version.time > since}
    return {record.version for record in records[-KEEP_VERSIONS:]} | set(by_day.values())
