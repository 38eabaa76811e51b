"""The usual kind of source: one file for each session, whose path is its address."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from mindpane_store.errors import BrokenFileError
from mindpane_store.files.file_set import FileSet
from mindpane_store.files.jsonl import Decode, Record
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import SessionSource, Transcript
from mindpane_store.text.parsing.json_parse import loads


class LogSource(FileSet, SessionSource):
    """A source with one file for each session.

    `layout` holds the patterns of the directories with logs, as in `projects/*/chats`.
    """

    endings: tuple[str, ...] = (".jsonl",)
    parse_charges: Callable[[Log], Iterable[Message]] | None = None
    layout: tuple[str, ...] = ()
    keeps_copies = True  # Whether a copy of a log is a whole session.
    naming_parts = 1  # How many of the last parts of its path tell one log from all others.

    def directories(self) -> Iterable[str]:
        found = {str(self.folder): None}
        for pattern in self.layout:
            level = [str(self.folder)]
            for part in pattern.split("/"):
                if part == "*":
                    level = [child for parent in level for child in self.children(parent)]
                else:  # The user may have named a folder below the usual one.
                    level = [inside(parent, part) for parent in level]
                found |= dict.fromkeys(level)
        return found

    def children(self, directory: str) -> list[str]:
        names = (name for name in self.names_in(directory) if not name.endswith(self.endings))
        return sorted(filter(os.path.isdir, (f"{directory}/{name}" for name in names)))

    def name_of(self, address: str) -> str:
        """Return the part of an address that stays when its log is moved, compressed or copied."""
        name = "/".join(address.split("/")[-self.naming_parts :])
        return name[: name.lower().rfind(".json")]

    def decoder(self) -> Decode:
        """Return the parser of one line. It may leave out the fields that are never read."""
        return orjson.loads

    @abstractmethod
    def parse(self, log: Log) -> Iterable[Message]:
        """Return the log's messages, and put all else that it says into `log.transcript`."""

    def read(self, address: str, cursor: Any = None) -> Transcript:
        log = Log(address, cursor, decode=self.decoder())
        return log.read(self.parse, self.facts_of(address))

    def read_charges(self, address: str, cursor: Any = None) -> Transcript:
        if self.parse_charges:
            return Log(address, cursor, decode=self.decoder()).read(self.parse_charges, {})
        return self.read(address, cursor)


def document(log: Log) -> Record:
    """Parse a log that is a single JSON object."""
    value = loads(log.data(), log.path, exact=False)
    if not isinstance(value, dict):
        raise BrokenFileError("expected an object, as in {...}", log.path)
    return value


def inside(root: object, *names: str) -> str:
    """Step into each of `names` that exists, so that a folder above the usual one works too."""
    for name in names:
        if os.path.isdir(f"{root}/{name}"):
            root = f"{root}/{name}"
    return str(root)
