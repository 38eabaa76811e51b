"""The export of a chat service: `conversations.json`, alone or in the zip that it came in."""

import re
import zipfile
import zlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, ClassVar

import orjson

from mindpane_store.agents.formats.dialogue import objects
from mindpane_store.agents.formats.stores import BundleSource
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.jsonl import Record
from mindpane_store.files.names import with_endings
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE
from mindpane_store.model.sessions.fields import text_of
from mindpane_store.text.parsing.json_parse import loads

_CONVERSATIONS = re.compile(r"(?i)(.*/)?conversations[^/]*\.json")  # A large export has several.
_ZIP = re.compile(r"(?i)(.*/)?[^./][^/]*\.zip")
_DEEPEST_ZIP = 2
_DAMAGE = OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error


class ExportSource(BundleSource):
    """The sessions in a chat service's export. `signature` is a key that only its chats have."""

    signature: ClassVar[str]

    @staticmethod
    @abstractmethod
    def has_content(chat: Record) -> bool:
        """Return False for a chat that was emptied, which an export still lists."""

    def stores(self) -> Iterable[str]:
        """List the files with chats. Other parts of a split export hold none, and are no fault."""
        files = self._files_in(top := str(self.folder))
        if not any(map(_has_chats, files)):  # An unpacked export has them one folder down.
            files += (file for child in self.children(top) for file in self._files_in(child))
        return [*filter(_has_chats, files)] or files

    def _files_in(self, folder: str) -> list[str]:
        names = with_endings(sorted(self.names_in(folder)), (".json", ".zip"))
        return [f"{folder}/{n}" for n in names if _CONVERSATIONS.fullmatch(n) or _ZIP.fullmatch(n)]

    @classmethod
    def split(cls, store: Path) -> dict[str, bytes]:
        parts: dict[str, bytes] = {}
        for data in _files(store):
            chats = loads(data, store, exact=False)
            own = [chat for chat in objects(chats) if cls.signature in chat]
            if chats != [] and not own:
                fix = "Add it as the kind of the service that made it."
                raise StoreError(f"this is not an export of {cls.title}", fix, store)
            for chat in filter(cls.has_content, own):
                name = text_of(chat.get("conversation_id") or chat.get("id") or chat.get("uuid"))
                part = orjson.dumps(chat)
                name = name or f"{zlib.crc32(part):08x}"
                parts[name] = max(part, parts.get(name, b""), key=len)
        return parts


def _has_chats(path: str) -> bool:
    """Return False only for a sound zip whose names show that it has no chats."""
    if path.lower().endswith(".zip"):
        with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
            return any(_CONVERSATIONS.fullmatch(n) or _ZIP.fullmatch(n) for n in archive.namelist())
    return True


def _files(store: Path) -> Iterator[bytes]:
    if store.suffix.lower() != ".zip":
        yield disk.read_bytes(store) or b""
        return
    fix = "Download the export again, or unpack it and add its folder."
    try:
        files = _unpacked(store, store, _DEEPEST_ZIP)
        if (first := next(files, None)) is None:
            raise StoreError("there is no conversations.json in it", fix, store)
        yield first
        yield from files
    except _DAMAGE as error:
        raise StoreError(f"cannot be unpacked ({error})", fix, store) from error


def _unpacked(file: Path | IO[bytes], store: Path, depth: int) -> Iterator[bytes]:
    """Yield the lists of chats in a zip, or else those in the zips that it holds."""
    with zipfile.ZipFile(file) as archive:
        members = [m for m in archive.infolist() if _CONVERSATIONS.fullmatch(m.filename)]
        for member in members:
            if member.file_size > MAX_FILE_BYTES:
                cause = f"{member.filename} is over the limit of {MAX_FILE_BYTES // MEBIBYTE} MiB"
                raise StoreError(cause, "Split it into smaller lists.", store)
            yield archive.read(member)
        zips = [*filter(_ZIP.fullmatch, archive.namelist())] if depth and not members else []
        # The others hold uploaded files, and can be far larger.
        for name in [name for name in zips if "conversations" in name.lower()] or zips:
            with archive.open(name) as inner:
                yield from _unpacked(inner, store, depth - 1)
