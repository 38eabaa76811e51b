"""Get at the text in a file of any form: a history, a backup, a packed log or a database."""

import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from mindpane_store.agents.formats import sqlite
from mindpane_store.care.backups import encryption
from mindpane_store.care.leaks import reading
from mindpane_store.errors import StoreError
from mindpane_store.files import delta, disk
from mindpane_store.files.journal import HEADER_START, Journal
from mindpane_store.limits import MAX_LINE_BYTES, MEBIBYTE
from mindpane_store.model.sessions import compressed
from mindpane_store.text.parsing.encoding import detect_encoding

GZIP, ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_SQLITE = b"SQLite format 3\0"
_BLOCK = 8 * MEBIBYTE
_AROUND_A_CHANGE = 4096  # Enough for a private key.
_DEEPEST = 3


class Spot(NamedTuple):
    """Where a secret is in a file. `part` names the version, the member or the table."""

    kind: str
    line: int | None
    part: str | None = None


Spots = dict[bytes, Spot]


def is_history(start: bytes) -> bool:
    return start.startswith(HEADER_START) and b'","number":' in start


class FileReader:
    """Finds the secrets in files. What several backups share is searched once."""

    def __init__(self) -> None:
        self._members: dict[bytes, Spots] = {}

    def read(self, path: Path) -> tuple[Spots, StoreError | None]:
        """Return where each secret first is, and the reason if a part could not be read."""
        found = Spots()
        try:
            with disk.opened(path) as file:
                is_database = file and file.read(len(_SQLITE)) == _SQLITE
                if is_database:
                    found = sqlite.querying(str(path), _in_database)
                elif file:
                    for secret, spot in self._in_any(file, path, path.name, 0):
                        found.setdefault(secret, spot)
        except StoreError as problem:
            return found, problem
        return found, None

    def _in_any(
        self, file: BinaryIO, path: Path, name: str, depth: int
    ) -> Iterator[tuple[bytes, Spot]]:
        if encryption.protection(file):
            fix = "It holds what your files held then. Delete it if that included a secret."
            raise StoreError("is encrypted", fix, path)
        start = file.read(len(HEADER_START) + 200)
        file.seek(0)
        if start.startswith(ZSTANDARD):
            with compressed.damage_in(path):
                yield from _in_text(compressed.unpacking(file), name)
        elif start.startswith(GZIP) and depth < _DEEPEST:
            yield from self._in_gzip(file, path, name, depth + 1)
        else:
            yield from _in_history(file, path) if is_history(start) else _in_text(file, name)

    def _in_gzip(
        self, file: BinaryIO, path: Path, name: str, depth: int
    ) -> Iterator[tuple[bytes, Spot]]:
        try:
            with gzip.open(file) as unpacked:
                is_archive = unpacked.read(262)[257:] == b"ustar"
                unpacked.seek(0)
                if not is_archive:
                    yield from _in_text(unpacked, name)
                    return
                with tarfile.open(fileobj=unpacked, mode="r|") as archive:
                    for member in filter(tarfile.TarInfo.isfile, archive):
                        content = archive.extractfile(member)
                        data = content.read() if content else b""
                        if (key := hashlib.blake2b(data).digest()) not in self._members:
                            found = self._in_any(io.BytesIO(data), path, member.name, depth)
                            self._members[key] = dict(found)
                        for secret, spot in self._members[key].items():
                            yield secret, spot._replace(part=member.name)
        except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
            raise StoreError(f"is damaged ({error})", "Delete it.", path) from None


def _in_text(file: IO[bytes] | gzip.GzipFile, name: str) -> Iterator[tuple[bytes, Spot]]:
    lines = 0
    while block := file.read(_BLOCK) + file.readline(MAX_LINE_BYTES):
        for secret, (kind, line) in reading.in_file(block, name).items():
            yield secret, Spot(kind, lines + line)
        lines += block.count(b"\n")


def _in_history(file: BinaryIO, path: Path) -> Iterator[tuple[bytes, Spot]]:
    """Yield the secrets in a history log. Only the bytes around each change are searched."""
    journal = Journal(path)
    for version, content, change in journal.replayed(file):
        hunks = [*delta.changed(change)]
        start = min((low for low, _ in hunks), default=0) - _AROUND_A_CHANGE
        end = max((high for _, high in hunks), default=0) + _AROUND_A_CHANGE
        if detect_encoding(bytes(content[:4])).is_wide:
            start, end = 0, len(content)
        start, end = content.rfind(b"\n", 0, max(0, start)) + 1, content.find(b"\n", end) + 1
        changed = bytes(content[start : end or None])
        for secret, (kind, _) in reading.in_file(changed, journal.name).items():
            yield secret, Spot(kind, None, f"version {version.number} of {journal.name}")


def _in_database(database: sqlite.Database) -> Spots:
    found = Spots()
    tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"
    for (table,) in database.execute(tables).fetchall():
        rows = database.execute('SELECT * FROM "{}"'.format(table.replace('"', '""')))
        for batch in iter(partial(rows.fetchmany, 1000), []):
            cells = (c.encode() if isinstance(c, str) else c for row in batch for c in row)
            data = b"\n".join(cell for cell in cells if isinstance(cell, bytes))
            for secret, kind in reading.in_bytes(data).items():
                found.setdefault(secret, Spot(kind, None, f"table {table}"))
    return found
