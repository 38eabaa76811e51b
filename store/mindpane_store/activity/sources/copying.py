"""Make and delete kept copies, and put a log back from its copy."""

import json
import math
import os
import shutil
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from mindpane_store import system
from mindpane_store.activity.sources.kept import FACTS, copies_dir, kept_facts, read_facts
from mindpane_store.errors import explained
from mindpane_store.files import disk
from mindpane_store.files.folder import FORMAT_VERSION
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.log_source import LogSource

if TYPE_CHECKING:
    from mindpane_store.text.parsing.scrub import Scrubber

_DELETED = "deleted"  # A file beside a kind's copies, naming the logs that are not to be copied.
_THREADS = 8  # Side by side, many files share a few trips to the disk.


class Outdated(NamedTuple):
    """A log whose copy is missing or older."""

    modified: float
    log: Path
    copy: Path
    facts: dict[str, Any]


def outdated(
    workspace: Workspace, kind: str, sources: Sequence[LogSource], only: Collection[str] | None
) -> list[Outdated]:
    """List the logs to copy, oldest first. Of one that is in several folders, take the newest."""
    newest: dict[str, tuple[int, Path, dict[str, Any]]] = {}
    erased, copies = workspace.erased, copies_dir(workspace.data_folder, kind)
    unwanted = erased.logs | {f"{kind}/{name}" for name in _deleted(copies)}
    for live in sources:
        for directory, names in _logs_of(live, only):
            facts = live.facts(directory, names)
            for name in names:
                copy = _copy_of(copies, live, directory, name)
                is_unwanted = f"{kind}/{live.name_of(f'{directory}/{name}')}" in unwanted
                log = None if is_unwanted else disk.signature(f"{directory}/{name}")
                if log and log[2] and (copy not in newest or log[0] > newest[copy][0]):
                    newest[copy] = log[0], Path(directory, name), kept_facts(facts.get(name))
    due = (
        Outdated(modified / 1e9, log, Path(copy), known)
        for copy, (modified, log, found) in newest.items()
        for known in [{key: erased.text(fact) for key, fact in found.items()}]
        if (disk.signature(copy) or [None])[0] != modified or (known and read_facts(copy) != known)
    )
    return sorted(due, key=lambda work: work.modified)


def copy_all(
    workspace: Workspace,
    due: Sequence[Outdated],
    progress: Callable[[int, int], None] | None = None,
    seconds: float = math.inf,
) -> int:
    """Copy logs until `seconds` have passed, and return how many. A failure is a warning."""
    if not due:
        return 0
    data, deadline, copied = workspace.data_folder, time.monotonic() + seconds, 0
    _prepare(workspace)
    scrubber = workspace.erased.scrubber
    with ThreadPoolExecutor(_THREADS) as pool:
        for start in range(0, len(due), _THREADS):
            batch = due[start : start + _THREADS]
            for job in [pool.submit(_copy, *work[1:], scrubber) for work in batch]:
                with data.warn_on_failure():
                    job.result()
                    copied += 1
            if progress:
                progress(start + len(batch), len(due))
            if time.monotonic() > deadline:
                break
    return copied


def delete(workspace: Workspace, kind: str, live: LogSource, logs: Collection[str]) -> int:
    """Delete every copy of these logs, and make none again. Return how many there were."""
    copies, names = copies_dir(workspace.data_folder, kind), set(map(live.name_of, logs))
    with workspace.data_folder.lock():
        _prepare(workspace)
        listed = "".join(f"{name}\n" for name in sorted(names | _deleted(copies)))
        disk.replace_file(copies / _DELETED, os.fsencode(listed))
        doomed = [path for path in copies.rglob("*.zst*") if live.name_of(str(path)) in names]
        disk.remove(*doomed)
    return sum(path.suffix == compressed.ENDING for path in doomed)


def drop_spares(copies: Path, sources: Sequence[LogSource]) -> None:
    """Delete the copy of each log that these sources still have."""
    for live in sources:
        for directory, names in _logs_of(live, None):
            for name in names:
                copy = _copy_of(copies, live, directory, name)
                disk.remove(Path(copy), Path(f"{copy}{FACTS}"))


def put_back(workspace: Workspace, title: str, copies: Mapping[Path, Path]) -> None:
    """Write each log from its copy, as one change. A log that exists is left as it is."""
    from mindpane_store.files.change import Change, Edit  # Copying needs no config editor.

    def unpacked(copy: Path, log: bytes | None) -> bytes:
        return compressed.read_bytes(copy) if log is None else log

    edits = [Edit(log, partial(unpacked, copy)) for log, copy in copies.items()]
    Change(workspace, title, edits).apply()


def _logs_of(live: LogSource, only: Collection[str] | None) -> Iterator[tuple[str, list[str]]]:
    if only is None:
        yield from ((directory, names) for directory, names in live.listed().items() if names)
    for directory, name in map(os.path.split, only or ()):
        # A scan also reports the agent's notes, which are in the same folder.
        if Path(directory).is_relative_to(live.folder) and name.lower().endswith(live.endings):
            yield directory, [name]


def _copy_of(copies: Path, live: LogSource, directory: str, name: str) -> str:
    within = directory.removeprefix(str(live.folder))
    return f"{copies}{within}/{name.removesuffix(compressed.ENDING)}{compressed.ENDING}"


def _deleted(copies: Path) -> set[str]:
    return set(os.fsdecode(disk.read_bytes(copies / _DELETED) or b"").splitlines())


def _prepare(workspace: Workspace) -> None:
    """Make the folder of copies, private and ignored by git."""
    data = workspace.data_folder
    ignore = copies_dir(data, ".gitignore")
    if not ignore.exists() or data.format_version() > FORMAT_VERSION:
        with data.lock():  # It refuses a folder of a newer format.
            disk.replace_file(ignore, b"*\n")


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
        disk.replace_file(Path(f"{copy}{FACTS}"), json.dumps(facts).encode())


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
