"""The export of a chat service: `conversations.json`, alone or in the zip that it came in."""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import ClassVar

import orjson

from mindpane_store.agents.formats.dialogue import objects
from mindpane_store.agents.formats.stores import BundleSource
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.names import with_endings
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE
from mindpane_store.model.sessions.fields import text_of
from mindpane_store.text.parsing.json_parse import loads

_CONVERSATIONS = re.compile(r"(?i)(.*/)?conversations[^/]*\.json")  # A large export has several.


class ExportSource(BundleSource):
    """The sessions in a chat service's export. `signature` is a key that only its chats have."""

    signature: ClassVar[str]

    def stores(self) -> Iterable[str]:
        names = with_endings(sorted(self.names_in(str(self.folder))), (".json", ".zip"))
        wanted = (n for n in names if _CONVERSATIONS.fullmatch(n) or n.lower().endswith(".zip"))
        return [f"{self.folder}/{name}" for name in wanted]

    @classmethod
    def split(cls, store: Path) -> dict[str, bytes]:
        parts = {}
        for data in _files(store):
            chats = loads(data, store, exact=False)
            own = [chat for chat in objects(chats) if cls.signature in chat]
            if chats != [] and not own:
                fix = "Add it as the kind of the service that made it."
                raise StoreError(f"this is not an export of {cls.title}", fix, store)
            for chat in own:
                name = text_of(chat.get("conversation_id") or chat.get("id") or chat.get("uuid"))
                part = orjson.dumps(chat)
                parts[name or f"{zlib.crc32(part):08x}"] = part
        return parts


def _files(store: Path) -> Iterator[bytes]:
    if store.suffix.lower() != ".zip":
        yield disk.read_bytes(store) or b""
        return
    fix = "Download the export again, or unpack it and add its folder."
    try:
        with zipfile.ZipFile(store) as archive:
            members = [m for m in archive.infolist() if _CONVERSATIONS.fullmatch(m.filename)]
            if not members:
                raise StoreError("there is no conversations.json in it", fix, store)
            for member in members:
                if member.file_size > MAX_FILE_BYTES:
                    cause = (
                        f"{member.filename} is over the limit of {MAX_FILE_BYTES // MEBIBYTE} MiB"
                    )
                    raise StoreError(cause, "Split it into smaller lists.", store)
                yield archive.read(member)
    except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise StoreError(f"cannot be unpacked ({error})", fix, store) from error
