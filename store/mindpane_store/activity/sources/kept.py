"""Compressed copies of a source's logs, in `kept/<kind>/` of the data folder.

A copy is its log, byte for byte but for what was erased, under the same relative path with `.zst`
added. It has the log's modification time.
What the log cannot say itself, such as Codex's title, is in `<copy>.facts`.
"""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from mindpane_store import system
from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.erased import Erased
from mindpane_store.files.file_set import Facts
from mindpane_store.files.fingerprints import Changes, Fingerprints
from mindpane_store.files.folder import Folder
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message

if TYPE_CHECKING:
    from mindpane_store.text.parsing.scrub import Scrubber

_FACTS = ".facts"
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
        copies, kept = super().listed(), {}
        present = {
            self.name_of(f"{directory}/{name}")
            for live in self._live
            for directory, names in live.listed().items()
            for name in names
        }
        for directory, names in copies.items():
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
        return {name: place | _facts(Path(directory, name + _FACTS)) for name in names}

    def parse(self, log: Log) -> Iterable[Message]:
        return self._live[0].parse(log)


def copy_changed(
    data: Folder,
    erased: Erased,
    kind: str,
    sources: Sequence[LogSource],
    progress: Callable[[int, int], None] | None,
) -> int:
    """Copy each new or changed log. Of a log that is in several folders, copy the newest."""
    newest: dict[str, tuple[int, Path, dict[str, Any]]] = {}
    erased_logs = erased.logs
    for live in sources:
        for directory, names in live.listed().items():
            within = os.path.relpath(directory, live.folder)
            target = os.path.normpath(copies_dir(data, kind) / within)
            facts = live.facts(directory, names)
            for name in names:
                copy = f"{target}/{name.removesuffix(compressed.ENDING)}{compressed.ENDING}"
                is_erased = f"{kind}/{live.name_of(f'{directory}/{name}')}" in erased_logs
                log = None if is_erased else disk.signature(f"{directory}/{name}")
                if log and log[2] and (copy not in newest or log[0] > newest[copy][0]):
                    newest[copy] = log[0], Path(directory, name), _kept_facts(facts.get(name))
    due = [
        (log, Path(copy), known)
        for copy, (modified, log, found) in newest.items()
        for known in [{key: erased.text(fact) for key, fact in found.items()}]
        if (disk.signature(copy) or [None])[0] != modified
        or (known and _facts(Path(copy + _FACTS)) != known)
    ]
    if due:
        with data.lock():  # Prepares the folder, and refuses one of a newer format.
            pass
    copied = 0
    for done, work in enumerate(due, 1):
        try:
            _copy(*work, erased.scrubber)
            copied += 1
        except StoreError as problem:
            data.warn(problem)
        if progress:
            progress(done, len(due))
    return copied


def _facts(path: Path) -> dict[str, Any]:
    with suppress(StoreError, ValueError):
        return _kept_facts(json.loads(disk.read_bytes(path) or b"{}"))
    return {}


def _kept_facts(facts: object) -> dict[str, Any]:
    known = facts if isinstance(facts, dict) else {}
    return {key: known[key] for key in _KEPT_FACTS if isinstance(known.get(key), str)}


def _copy(path: Path, copy: Path, facts: dict[str, Any], scrubber: "Scrubber | None") -> None:
    temporary = copy.with_name(f".{os.urandom(6).hex()}{disk.TEMPORARY_SUFFIX}")
    with disk.opened(path) as log, explained("write", copy), compressed.damage_in(path):
        if log is None:
            return
        status = os.fstat(log.fileno())
        disk.make_dirs(copy.parent)
        try:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
                _pack(log, out, scrubber, is_packed=path.name.endswith(compressed.ENDING))
                out.flush()
                system.sync(out.fileno())
            os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            # If the owner emptied or cut the log, the fuller copy stays beside the new one.
            if copy.exists() and _unpacked_size(temporary) < _unpacked_size(copy):
                os.replace(copy, f"{copy}.{copy.stat().st_mtime_ns}")
            os.replace(temporary, copy)
            disk.sync_dir(copy.parent)
        finally:
            temporary.unlink(missing_ok=True)
    if facts:
        disk.replace_file(Path(f"{copy}{_FACTS}"), json.dumps(facts).encode())


def _pack(log: BinaryIO, out: BinaryIO, scrubber: "Scrubber | None", *, is_packed: bool) -> None:
    import zstandard

    if scrubber:
        with compressed.packing(out) as packed:
            # Forks may point at offsets in the log, which its copy may have to replace.
            records = compressed.unpacking(log) if is_packed else log
            for part in scrubber.stream(records, keep_lengths=True):
                packed.write(part.data)
    elif is_packed:
        shutil.copyfileobj(log, out)
    else:
        zstandard.ZstdCompressor(write_checksum=True).copy_stream(log, out)


def _unpacked_size(path: Path) -> int:
    size = 0
    with compressed.opened(path, lambda problem: None) as stream:
        while piece := stream.read(MEBIBYTE):
            size += len(piece)
    return size
