"""Compressed copies of a source's logs, in `kept/<kind>/` of the data folder.

A copy is its log, byte for byte but for what was erased, under the same relative path with `.zst`
added. It has the log's modification time.
What the log cannot say itself, such as Codex's title, is in `<copy>.facts`.
"""

import json
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.files.fingerprints import Changes, Fingerprints
from mindpane_store.files.folder import Folder
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message

FACTS = ".facts"
_KEPT_FACTS = "title", "project", "model", "parent"


def copies_dir(data: Folder, kind: str) -> Path:
    return data.root / "kept" / kind


class KeptCopies(LogSource):
    """A source of the kept copies whose logs are gone, and not merely moved or compressed."""

    title = "kept copies"
    endings = (compressed.ENDING,)

    def __init__(self, folder: Path, live: Sequence[LogSource]) -> None:
        super().__init__(folder, live[0].warn)
        self._live, self.parse_charges = live, live[0].parse_charges
        self.naming_parts = live[0].naming_parts

    def directories(self) -> Iterable[str]:
        return sorted(directory for directory, _, _ in os.walk(self.folder))

    def listed(self) -> dict[str, list[str]]:
        """List the copies with no log. Every search asks, so logs are not listed a second time."""
        logs = {live: live.last_listed or live.listed() for live in self._live}
        orphans: dict[str, list[str]] = {}
        for directory, _, names in os.walk(self.folder):
            within = directory.removeprefix(str(self.folder))
            beside = (logs[live].get(f"{live.folder}{within}", ()) for live in logs)
            left = {*names} - {name + compressed.ENDING for names in beside for name in names}
            if members := self._among(directory, [*left]):
                orphans[directory] = members
        stems = {name.partition(".")[0] for names in orphans.values() for name in names}
        present = {
            self.name_of(f"{directory}/{name}")
            for listing in (logs.values() if stems else ())
            for directory, names in listing.items()
            for name in names
            if name.partition(".")[0] in stems
        }
        kept = {}
        for directory, names in sorted(orphans.items()):
            last_forms = {self.name_of(f"{directory}/{name}"): name for name in sorted(names)}
            kept[directory] = [name for stem, name in last_forms.items() if stem not in present]
            present.update(last_forms)
        return kept

    def changes(self, since: Fingerprints, paths: Collection[str] | None = None) -> Changes:
        """Return the copies whose logs have gone or come back, or that have changed themselves."""
        folders = tuple(f"{live.folder}/" for live in self._live)
        logs = [path for path in paths or () if path.startswith(folders)]
        gone = set(map(self.name_of, since)) if logs else set()
        if paths is None or any(not os.path.exists(p) or self.name_of(p) in gone for p in logs):
            return super().changes(since)
        return {}

    def facts(self, directory: str, names: list[str]) -> Facts:
        within = os.path.basename(directory.removeprefix(str(self.folder)))
        place = {"archived": "archive" in within}
        return {name: place | read_facts(f"{directory}/{name}") for name in names}

    def parse(self, log: Log) -> Iterable[Message]:
        return self._live[0].parse(log)


def read_facts(copy: str) -> dict[str, Any]:
    if os.access(copy + FACTS, os.F_OK):
        with suppress(StoreError, ValueError):
            return kept_facts(json.loads(disk.read_bytes(Path(copy + FACTS)) or b"{}"))
    return {}


def kept_facts(facts: object) -> dict[str, Any]:
    known = facts if isinstance(facts, dict) else {}
    return {key: known[key] for key in _KEPT_FACTS if isinstance(known.get(key), str)}
