"""Sources in which one file, a store, holds many sessions. An address is `<path>#<id>`."""

import os
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from zlib import crc32

import orjson

from mindpane_store.agents.formats.sqlite import Database, State, querying, state
from mindpane_store.errors import NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import Changes, Fingerprint, Fingerprints, fingerprints
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

_SETTLING_NS = 2 * 10**9  # A commit can be seen only some time after its last write.


class StoreSource(LogSource):
    """A source whose sessions share a file. It may also have older logs, one for each session."""

    endings: tuple[str, ...] = ()
    keeps_copies = False
    may_be_a_file = True

    @abstractmethod
    def stores(self) -> Iterable[str]:
        """Return the paths at which a store may exist."""

    @abstractmethod
    def marks(self, store: str, known: Fingerprints) -> Fingerprints:
        """Return a fingerprint for each session id in a store. `known` holds the previous ones."""

    @abstractmethod
    def session(self, transcript: Transcript) -> list[Message]:
        """Return the messages of the session that `transcript` names, and fill in the rest."""

    def parse(self, log: Log) -> Iterable[Message]:
        return ()

    def name_of(self, address: str) -> str:
        name = address.rpartition("#")[2]
        return super().name_of(address) if "/" in name else f"#{name}"

    def discover(self) -> Iterable[str]:
        return dict.fromkeys([*super().discover(), *map(os.path.dirname, self._stores())])

    def changes(self, since: Fingerprints, paths: Collection[str] | None = None) -> Changes:
        """Return the changed addresses. An unreadable store is reported, and keeps its sessions."""
        stores = self._stores()
        if paths is not None and not any(p.startswith((str(self.folder), *stores)) for p in paths):
            return {}
        known: dict[str, dict[str, Fingerprint]] = {}
        for address, mark in (since := dict(since.items())).items():
            store, _, name = address.rpartition("#")
            known.setdefault(store, {})[name] = mark
        now: dict[str, Fingerprint] = {}
        for store in (stores := list(filter(_may_exist, stores))):
            marks: Fingerprints = known.get(store, {})
            try:
                marks = self.marks(store, marks)
            except StoreError as problem:
                self.warn(problem)
            now |= {f"{store}#{name}": mark for name, mark in marks.items() if "#" not in name}
        logs = self.scan() if self.endings else {}
        self.has_twins = len(stores) + bool(logs) > 1
        return self.compare(since, now | logs)

    def read(self, address: str, cursor: Any = None) -> Transcript:
        """Read a session. Rows change in place, so the cursor is a checksum of its messages."""
        store, _, name = address.rpartition("#")
        if "/" in name or not os.path.isfile(store):
            return super().read(address, cursor)
        transcript = Transcript(name, store)
        try:
            messages = self.session(transcript)
        except StoreError as problem:
            return Transcript(name, store, problems=[str(problem)])
        sums = [0]
        for message in messages:
            sums.append(crc32(orjson.dumps(message), sums[-1]))
        if cursor and sums[cursor[0] : cursor[0] + 1] == [cursor[1]]:
            transcript.start = cursor[0]
        last = max((n for n, m in enumerate(messages) if m.role == "assistant"), default=0)
        transcript.messages, transcript.cursor = messages[transcript.start :], [last, sums[last]]
        return transcript

    def _stores(self) -> list[str]:
        return [str(self.folder)] if self.folder.is_file() else [*dict.fromkeys(self.stores())]


class DatabaseSource(StoreSource):
    """A source whose store is a SQLite file, named `database`, in any of its directories."""

    database: str

    @staticmethod
    @abstractmethod
    def marks_query(database: Database) -> str:
        """Return SQL that selects each id and fingerprint. Every search runs it."""

    @abstractmethod
    def messages(self, database: Database, transcript: Transcript) -> list[Message]: ...

    def stores(self) -> Iterable[str]:
        return (f"{directory}/{self.database}" for directory in self.directories())

    def marks(self, store: str, known: Fingerprints) -> Fingerprints:
        now = state(store)
        if not any(now) and os.path.isfile(store):  # Its agent has made the file, and no table yet.
            return {}
        is_settled = all(time.time_ns() - part[0] > _SETTLING_NS for part in now if part)
        return (_marks if is_settled else _marks.__wrapped__)(self.marks_query, store, now)

    def session(self, transcript: Transcript) -> list[Message]:
        def attempt(database: Database) -> list[Message]:
            transcript.unknown_records = 0
            return self.messages(database, transcript)

        return querying(transcript.path, attempt)


class BundleSource(StoreSource):
    """A source whose store is a document that must be parsed whole to find its sessions."""

    @classmethod
    @abstractmethod
    def split(cls, store: Path) -> Mapping[str, bytes]:
        """Split a document into the bytes of each session, by id."""

    @abstractmethod
    def messages(self, part: bytes, transcript: Transcript) -> list[Message]: ...

    def marks(self, store: str, known: Fingerprints) -> Fingerprints:
        """Fingerprint each session. The last gets the file's own, to skip an unchanged file."""
        directory, name = os.path.split(store)
        whole = fingerprints(directory, [name], {}).get(name, 0)
        if whole in known.values():
            return known
        parts = _parts(self.split, store, disk.signature(store))
        return {n: crc32(part) for n, part in parts.items()} | dict.fromkeys([*parts][-1:], whole)

    def session(self, transcript: Transcript) -> list[Message]:
        parts = _parts(self.split, transcript.path, disk.signature(transcript.path))
        if transcript.id not in parts:
            raise NotFoundError("the session is gone", "List them again.", Path(transcript.path))
        return self.messages(parts[transcript.id], transcript)


def _may_exist(store: str) -> bool:
    """Return True if the store exists, or is in a directory that we may not enter."""
    directory = os.path.dirname(store)
    return os.path.isfile(store) or (os.path.isdir(directory) and not os.access(directory, os.X_OK))


@lru_cache(maxsize=256)
def _marks(query: Callable[[Database], str], store: str, state: State) -> Fingerprints:
    rows = querying(store, lambda database: database.execute(query(database)).fetchall())
    return {str(name): mark for name, mark in rows}


@lru_cache(maxsize=1)
def _parts(split: Any, store: str, signature: object) -> Mapping[str, bytes]:
    parts: Mapping[str, bytes] = split(Path(store))
    return parts
