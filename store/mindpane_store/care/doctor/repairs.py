"""What `doctor --fix` does. Whatever it replaces or removes is kept in `.internal/broken/`."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.doctor import salvage
from mindpane_store.care.doctor.readers import first_problem, is_session
from mindpane_store.errors import BrokenFileError, ConflictError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.history.logs import Log
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.json_document import JsonDocument

_BACKUPS_SEARCHED = 3


class Remedy(NamedTuple):
    """A repair: the file's new `content`, or None to move the file away."""

    action: str
    content: bytes | None


def remedy_for(
    workspace: Workspace, path: Path, data: bytes, backups: Backups | None = None
) -> Remedy | None:
    """Choose the repair that loses least. Search `backups` too, if they are given."""
    if path.suffix.lower() == ".jsonl":
        if content := salvage.as_lines(data):
            return Remedy("put each record on one line", content)
        content = salvage.without_bad_lines(path, data)
        return Remedy("drop the unreadable lines" if content else "move it away", content)

    def good(remedies: Iterable[Remedy]) -> Iterator[Remedy]:
        return (r for r in remedies if r.content and not first_problem(workspace, path, r.content))

    commas = Remedy("add the missing comma", salvage.with_missing_commas(data))
    breaks = Remedy("escape the line breaks in its strings", salvage.with_line_breaks_escaped(data))
    if found := next(good([commas, breaks]), None):
        return found
    earlier = next(good(_from_history(workspace, path)), None)
    if backups and not earlier:
        earlier = next(good(_from_backups(backups, path)), None)
    closed = (
        Remedy("keep everything before the point where it is cut", c)
        for c in salvage.closed_where_cut(data)
    )
    salvaged = next(good(closed), None)
    if earlier and salvaged and is_session(workspace, path):
        # A chat only grows, so the longer one has more of it.
        return max(earlier, salvaged, key=lambda remedy: len(remedy.content or b""))
    if earlier or salvaged or not _is_beyond_editing(workspace, path, data):
        return earlier or salvaged
    return Remedy("restore it from a backup that has it, or else move it away", None)


def repair(workspace: Workspace, backups: Backups, path: Path) -> str:
    folder = workspace.folder_of(path)
    data = folder.read(path)
    if data is None or not first_problem(workspace, path, data):
        return "It was already repaired."
    remedy = remedy_for(workspace, path, data, backups)
    if remedy is None:
        raise StoreError("cannot be repaired without guessing", "Correct it in an editor.", path)

    def change(current: bytes | None) -> bytes | None:
        if current != data:
            raise ConflictError("changed during the repair", "Run doctor again.", path)
        return remedy.content

    with folder.lock():
        kept = _place_for(folder, path)
        disk.replace_file(kept, data)
        folder.update(path, change, note="repair")
    done = remedy.action if remedy.content else "move it away"
    return f"Done: {done}. The broken original is {kept}."


def repair_history(log: Log) -> str:
    folder, journal = log.folder, log.journal
    with folder.lock():
        if not log.path():
            return move_away(folder, journal.log)
        kept = _place_for(folder, journal.log)
        disk.replace_file(kept, folder.read(journal.log) or b"")
        journal.drop_damage()
    return f"Done: the damaged versions are dropped. The broken original is {kept}."


def move_away(folder: Folder, path: Path) -> str:
    # Once the lock is held, no save is using a temporary file.
    with folder.lock():
        if not os.path.lexists(path):
            return "It was already gone."
        folder.move(path, kept := _place_for(folder, path))
    return f"Moved to {kept}."


def make_private(path: Path) -> str:
    with explained("change the mode of", path):
        mode = stat.S_IMODE(path.stat().st_mode) & ~0o077
        path.chmod(mode)
    return f"Its mode is now {mode:04o}."


def _place_for(folder: Folder, path: Path) -> Path:
    name = f"{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(2).hex()}-{path.name[-50:]}"
    kept = folder.internal / "broken" / f"{name}.kept"
    folder.guard(kept)
    return kept


def _is_beyond_editing(workspace: Workspace, path: Path, data: bytes) -> bool:
    """Return True if a file is wholly unusable, and False if only one value is wrong."""
    try:
        root = JsonDocument.parse(data).position(())
    except (BrokenFileError, RecursionError):
        return True
    problem = first_problem(workspace, path, data)
    return isinstance(problem, BrokenFileError) and (problem.line, problem.column) == root


def _from_history(workspace: Workspace, path: Path) -> Iterator[Remedy]:
    journal = workspace.folder_of(path).journal(path)
    for version in reversed(journal.versions()):
        with suppress(StoreError):
            action = f"restore version {version.number}, the last good one"
            yield Remedy(action, journal.content(version.number))


def _from_backups(backups: Backups, path: Path) -> Iterator[Remedy]:
    for backup in backups.own()[:_BACKUPS_SEARCHED]:
        with suppress(StoreError):
            yield Remedy(f"restore it from {backup.path.name}", backups.read(backup.path, path))
