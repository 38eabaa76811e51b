"""All kept versions of one file, in one append-only log.

A record is a JSON header line, then `length` bytes of zlib data: the difference from the
record before it, or from nothing if the header says `whole`.
"""

from __future__ import annotations

import os
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

from mindpane_store.errors import NotFoundError, StoreError, explained
from mindpane_store.files import delta, disk

KEEP_VERSIONS = 200
KEEP_DAYS = 30
COMPACT_AT = 2 * KEEP_VERSIONS
OUTSIDE = "outside edit"
_DAY = 86_400


class Version(NamedTuple):
    """The state of a file after one change. `size` is None if the file did not exist."""

    number: int
    time: float
    author: str
    size: int | None
    checksum: int
    note: str


class _Record(NamedTuple):
    version: Version
    whole: bool
    offset: int
    length: int


class Journal:
    """Writing needs the folder's lock; reading does not."""

    def __init__(self, log: Path, name: str = "") -> None:
        self.log, self.name = log, name
        self._seen: disk.Signature | None = None
        self._records: list[_Record] = []
        self._newest: bytes | None = None  # The last version's content, if at hand.

    def versions(self) -> list[Version]:
        return [record.version for record in self._scan()]

    def content(self, number: int) -> bytes | None:
        records = self._scan()
        stop = next((i for i, r in enumerate(records) if r.version.number == number), None)
        if stop is None:
            fix = "Run `mindpane history` on the file to see its versions."
            raise NotFoundError(f"{self.name} has no version {number}", fix)
        start = max((i for i in range(stop + 1) if records[i].whole), default=0)
        *_, (version, content) = self._replay(records[start : stop + 1])
        if (version.size, version.checksum) != _identity(content):
            fix = "Pick another version, or restore a backup."
            raise StoreError(f"version {number} of {self.name} is damaged", fix, self.log)
        return None if content is None else bytes(content)

    def ends_with(self, content: bytes | None) -> bool:
        records = self._scan()
        if not records:
            return False
        if content is not None and content is self._newest:
            return True
        return (records[-1].version.size, records[-1].version.checksum) == _identity(content)

    def keep(self, content: bytes | None, when: float | None = None) -> None:
        """Make sure that `content`, which is about to be replaced, is safe in the log."""
        if self.ends_with(content):
            self._newest = content
        else:
            self.add(content, OUTSIDE, when=when, sync=content is not None)

    def add(
        self,
        content: bytes | None,
        author: str,
        note: str = "",
        *,
        when: float | None = None,
        sync: bool = False,
    ) -> None:
        records = self._scan()
        base = self._newest_content()
        number = records[-1].version.number + 1 if records else 1
        version = Version(number, when or time.time(), author, *_identity(content), note)
        packed = zlib.compress(delta.difference(base or b"", content or b""), 1)
        header = self._header(version, not base, packed)
        end = records[-1].offset + records[-1].length if records else 0
        with explained("keep the old version in", self.log):
            disk.make_dirs(self.log.parent)
            if self._seen and self._seen[2] > end:
                os.truncate(self.log, end)  # The remains of a writer that was killed.
            disk.append_bytes(self.log, header + packed, sync=sync)
        self._records = [*records, _Record(version, not base, end + len(header), len(packed))]
        self._seen, self._newest = disk.signature(self.log), content
        if len(self._records) >= COMPACT_AT:
            self._compact()

    def _newest_content(self) -> bytes | None:
        if self._newest is not None or not self._records:
            return self._newest
        try:
            return self.content(self._records[-1].version.number)
        except StoreError:
            return None  # Start afresh with a whole copy, so that damage does not spread.

    def _compact(self) -> None:
        """Keep the newest versions, and the last of each recent day."""
        records, newest = self._records, self._newest
        since = time.time() - KEEP_DAYS * _DAY
        by_day = {r.version.time // _DAY: r.version for r in records if r.version.time > since}
        wanted = {r.version for r in records[-KEEP_VERSIONS:]} | set(by_day.values())
        parts: list[bytes] = []
        base = b""
        for version, content in self._replay(records):
            if version in wanted:
                current = bytes(content or b"")
                packed = zlib.compress(delta.difference(base, current), 1)
                parts += (self._header(version, not base, packed), packed)
                base = current
        disk.replace_file(self.log, b"".join(parts))
        self._scan()
        self._newest = newest

    def _header(self, version: Version, whole: bool, packed: bytes) -> bytes:
        name = os.fsencode(self.name).decode(errors="replace")
        fields = {"file": name, **version._asdict(), "whole": whole, "length": len(packed)}
        return orjson.dumps(fields) + b"\n"

    def _replay(self, records: list[_Record]) -> Iterator[tuple[Version, bytearray | None]]:
        content = bytearray()
        with explained("read", self.log), open(self.log, "rb") as file:
            for record in records:
                file.seek(record.offset)
                if record.whole:
                    content.clear()
                try:
                    delta.apply(content, zlib.decompress(file.read(record.length)))
                except (zlib.error, struct.error):
                    content.clear()  # The checksum then shows which versions are affected.
                yield record.version, None if record.version.size is None else content

    def _scan(self) -> list[_Record]:
        current = disk.signature(self.log)
        if current == self._seen:
            return self._records
        records: list[_Record] = []
        with disk.opened(self.log) as file:
            while file and current and (line := file.readline(1 << 16)).endswith(b"\n"):
                try:
                    fields = orjson.loads(line)
                    version = Version(*(fields[name] for name in Version._fields))
                    record = _Record(version, fields["whole"], file.tell(), fields["length"])
                    if not 0 <= record.length <= current[2] - record.offset:
                        break
                except (ValueError, KeyError, TypeError):
                    break
                self.name = self.name or fields["file"]
                records.append(record)
                file.seek(record.length, os.SEEK_CUR)
        self._records, self._seen, self._newest = records, current, None
        return records


def _identity(content: bytes | bytearray | None) -> tuple[int | None, int]:
    return (None, 0) if content is None else (len(content), zlib.crc32(content))
