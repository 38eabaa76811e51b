"""Compressed copies of a source's logs, in `kept/<kind>/` of the data folder.

A copy is its log, byte for byte, under the same relative path with `.zst` added. It has the log's
modification time. What the log cannot say itself, such as Codex's title, is in `<copy>.facts`.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.limits import MEBIBYTE
from mindpane_store.sessions import compressed
from mindpane_store.sessions.shelf import File, Shelf, with_endings
from mindpane_store.sessions.transcript import Transcript
from mindpane_store.sources.grants import Source

_FACTS = ".facts"


def copies_dir(data: Folder, kind: str) -> Path:
    return data.root / "kept" / kind


def survivors(data: Folder, source: Source, live: list[Shelf]) -> Iterator[Shelf]:
    """The copies whose logs are gone. A log that has only moved or changed its form is not gone."""
    root = str(copies_dir(data, source.kind))
    if not os.path.isdir(root):
        return
    present = {_stem(name) for shelf in live for name in shelf.names}
    for directory, folders, entries in os.walk(root):
        folders.sort()
        names, facts, beside = [], {}, set(entries)
        for name in sorted(with_endings(entries, (compressed.ENDING,)), reverse=True):
            if _stem(name) not in present:
                present.add(_stem(name))
                names.append(name)
                if name + _FACTS in beside:
                    facts[name] = _facts(Path(directory, name + _FACTS))
        archived = "archive" in directory.removeprefix(root).rpartition("/")[2]
        yield Shelf(source.kind, directory, names, source.agent.reader, archived, facts)


def copy_changed(
    data: Folder, source: Source, live: list[Shelf], progress: Callable[[int, int], None] | None
) -> int:
    due: list[tuple[File, str]] = []
    for shelf in live:
        within = os.path.relpath(shelf.directory, source.path)
        directory = os.path.normpath(copies_dir(data, source.kind) / within)
        for name in shelf.names:
            copy = f"{directory}/{name.removesuffix(compressed.ENDING)}{compressed.ENDING}"
            log, held = disk.signature(f"{shelf.directory}/{name}"), disk.signature(copy)
            if log and log[2] and not (held and held[0] == log[0] and _has(copy, shelf, name)):
                due.append((File(shelf, name), copy))
    if due:
        with data.lock():  # Prepares the folder, and refuses one of a newer format.
            pass
    copied = 0
    for done, (file, copy) in enumerate(due, 1):
        try:
            _copy(file, Path(copy))
            copied += 1
        except StoreError as problem:
            data.warn(problem)
        if progress:
            progress(done, len(due))
    return copied


def _stem(name: str) -> str:
    return name[: name.lower().rfind(".json")]


def _facts(path: Path) -> Transcript:
    facts: Any = {}
    with suppress(StoreError, ValueError, AttributeError):
        raw = json.loads(disk.read_bytes(path) or b"")
        facts = {key: raw[key] for key in ("title", "project") if isinstance(raw.get(key), str)}
    return facts  # type: ignore[no-any-return]


def _has(copy: str, shelf: Shelf, name: str) -> bool:
    return name not in shelf.facts or _facts(Path(copy + _FACTS)) == shelf.facts[name]


def _copy(file: File, copy: Path) -> None:
    temporary = copy.with_name(f".{os.urandom(6).hex()}{disk.TEMPORARY_SUFFIX}")
    with disk.opened(file.path) as log, explained("write", copy):
        if log is None:
            return
        status = os.fstat(log.fileno())
        disk.make_dirs(copy.parent)
        try:
            with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
                _pack(log, out, is_packed=file.name.endswith(compressed.ENDING))
                out.flush()
                os.fsync(out.fileno())
            os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            # If the owner emptied or cut the log, the fuller copy stays beside the new one.
            if copy.exists() and _unpacked_size(temporary) < _unpacked_size(copy):
                os.replace(copy, f"{copy}.{copy.stat().st_mtime_ns}")
            os.replace(temporary, copy)
            disk.sync_dir(copy.parent)
        finally:
            temporary.unlink(missing_ok=True)
    if file.facts:
        disk.replace_file(Path(f"{copy}{_FACTS}"), json.dumps(file.facts).encode())


def _pack(log: BinaryIO, out: BinaryIO, *, is_packed: bool) -> None:
    import shutil

    import zstandard

    if is_packed:
        shutil.copyfileobj(log, out)
    else:
        zstandard.ZstdCompressor(write_checksum=True).copy_stream(log, out)


def _unpacked_size(path: Path) -> int:
    size = 0
    with compressed.opened(path, lambda problem: None) as stream:
        while piece := stream.read(MEBIBYTE):
            size += len(piece)
    return size
