"""Which change is the last one, and taking it back.

For one of our files, an undo is a version whose note names the version that it took back, so any
process can carry on from where another stopped. A change to other agents' files has a record
(`files/changes/log.py`), and is taken back as a whole.
"""

import heapq
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import ConflictError, NotFoundError, StoreError
from mindpane_store.files.changes.log import Record
from mindpane_store.files.foreign import ForeignFiles
from mindpane_store.files.history.logs import Log, logs
from mindpane_store.files.history.trash import TrashCan
from mindpane_store.files.journal import OUTSIDE, UNDO_NOTE, Journal, Version
from mindpane_store.files.json_merge import MergeConflictError
from mindpane_store.files.revert import without_change
from mindpane_store.files.trash import RESTORED, TRASHED, Trashed
from mindpane_store.files.workspace import Workspace

# A note with one of these prefixes marks a change of many files, which only a backup undoes.
RESTORE_NOTE, MIGRATION_NOTE = "backup restored", "migration applied"
TOKENS_NOTE = "keep imported tokens out"
_UNDO_NOTE = re.compile(rf"{UNDO_NOTE} (\d+)")
_AUTOMATIC_NOTE = re.compile(
    rf"activity|expiry|run .*|(propose|send|react to) a message|{TRASHED}|{RESTORED}|{TOKENS_NOTE}"
)
_AUTOMATIC_FILE = re.compile(
    r"(.*-states|interactions|skill_usage|facts|inbox|task_projects)\.json", re.IGNORECASE
)
_CHAT_NOTES = ("message", "create")


class Undone(NamedTuple):
    """The change that was taken back. `others` are its files besides `path`."""

    path: Path
    time: float
    author: str
    note: str
    others: tuple[Path, ...] = ()


class _Undoable(NamedTuple):
    time: float
    path: Path
    what: Version | Trashed | Record


def undo_last(workspace: Workspace, trash: TrashCan) -> Undone:
    """Undo the newest change that a person would mean, in either folder."""
    if interrupted := _interrupted(workspace):
        return interrupted
    for change in _standing(workspace, trash):
        what = change.what
        if isinstance(what, Version) and what.note.startswith((RESTORE_NOTE, MIGRATION_NOTE)):
            fix = "To take it back, restore the backup made before it; see `mindpane backup list`."
            raise ConflictError(f"the last change covered many files ({what.note})", fix)
        if undone := _take_back(workspace, trash, change):
            return undone
    raise NotFoundError("there is nothing to undo", "Changes are kept from the first save on.")


def last_change(workspace: Workspace, trash: TrashCan) -> Undone | None:
    """Return what `undo_last` would take back, and change nothing."""
    if workspace.has_interrupted_change() and (pending := workspace.changes.log.pending()):
        return _undone(pending._replace(title=pending.title.removeprefix("undo ")), None)
    for change in _standing(workspace, trash):
        path, what = change.path, change.what
        if isinstance(what, Version):
            current = workspace.folder_for(path).read(path)
            with suppress(StoreError, MergeConflictError):  # The undo itself explains that.
                if _reverted(workspace, path, what, current) == current:
                    continue
        elif isinstance(what, Trashed) and os.path.lexists(path):
            continue
        return _described(change)
    return None


def _standing(workspace: Workspace, trash: TrashCan) -> Iterator[_Undoable]:
    trashed = trash.list()
    recorded = map(_recorded, workspace.changes.log.newest_first())
    versions = _newest_first(workspace, {entry.path for entry in trashed})
    deletions = map(_deletion, trashed)
    return heapq.merge(deletions, recorded, versions, key=lambda change: -change.time)


def undo_in(workspace: Workspace, trash: TrashCan, path: Path) -> Undone:
    """Undo the newest change to one file, even an outside edit that is not yet recorded."""
    if interrupted := _interrupted(workspace, path):
        return interrupted
    folder, records = workspace.folder_for(path), workspace.changes.log.touching(path)
    trashed = [entry for entry in trash.list() if entry.path == path]
    if trashed and not os.path.lexists(path):
        changes = [_deletion(trashed[0])]
    elif (path.parent / "archive" / path.name).is_file() and not os.path.lexists(path):
        raise NotFoundError("is in the archive", "Run `mindpane sessions restore`.", path)
    elif folder.keeps_versions(path) and (journal := folder.journal(path)).versions():
        folder.observe(path)
        by_id = {record.id: record for record in records}
        versions = [
            version for version in standing_versions(journal) if not _appends(journal, version)
        ]
        changes = [_Undoable(v.time, path, by_id.get(v.change, v)) for v in versions]
    else:
        changes = [_Undoable(record.time, path, record) for record in records]
    for change in changes:
        if undone := _take_back(workspace, trash, change):
            return undone
    raise NotFoundError("has no change to undo", "See `mindpane history` for its versions.", path)


def _interrupted(workspace: Workspace, path: Path | None = None) -> Undone | None:
    """Take back the change of a command that was killed, which is the last one of all."""
    if not workspace.has_interrupted_change():
        return None
    with workspace.data_folder.bare_lock():
        pending = workspace.changes.log.pending()
        is_meant = pending and (pending.patch_of(path) if path else pending.files or pending.steps)
        was_rolled_back = workspace.changes.finish_interrupted(take_back=bool(is_meant))
    # An interrupted undo counts once it is completed, and any other change once it is rolled back.
    if not (pending and is_meant) or was_rolled_back != (pending.undoes is None):
        return None
    return _undone(pending._replace(title=pending.title.removeprefix("undo ")), path)


def _undone(record: Record, path: Path | None) -> Undone:
    path = path or record.first_path
    others = [Path(p["path"]) for p in record.files if p is not record.patch_of(path)]
    return Undone(path, record.time, record.author, record.title, tuple(others))


def _recorded(record: Record) -> _Undoable:
    return _Undoable(record.time, record.first_path, record)


def _deletion(entry: Trashed) -> _Undoable:
    return _Undoable(entry.deleted_at, entry.path, entry)


def standing_versions(journal: Journal) -> list[Version]:
    """Return the changes that have not been taken back, newest first."""
    changes: dict[int, Version] = {}
    for earlier, version in pairwise(journal.versions()):
        if undo := _UNDO_NOTE.fullmatch(version.note):
            changes.pop(int(undo[1]), None)
        elif version.number == earlier.number + 1 and not _AUTOMATIC_NOTE.fullmatch(version.note):
            changes[version.number] = version
    return list(reversed(changes.values()))


def _appends(journal: Journal, version: Version) -> bool:
    """Return True if a version only appends to a log, which history records as an outside edit."""
    if version.author != OUTSIDE or not journal.name.lower().endswith(".jsonl"):
        return False
    before, after = journal.content(version.number - 1), journal.content(version.number)
    return before is not None and after is not None and after.startswith(before)


def _newest_first(workspace: Workspace, in_trash: set[Path]) -> Iterator[_Undoable]:
    """Yield the changes newest first, opening each history log only when it is needed."""
    waiting: list[_Undoable] = []
    for log in logs(workspace):
        while waiting and waiting[-1].time > log.modified + 1:
            yield waiting.pop()
        if found := list(_meant(log, in_trash)):
            waiting = sorted(waiting + found[::-1], key=lambda change: change.time)
    yield from reversed(waiting)


def _meant(log: Log, in_trash: set[Path]) -> Iterator[_Undoable]:
    path = log.path()
    if path is None or _AUTOMATIC_FILE.fullmatch(log.journal.name):
        return
    is_foreign = isinstance(log.folder, ForeignFiles)
    if isinstance(log.folder, ForeignFiles) and not log.folder.was_written(path):
        return
    is_session = log.journal.name.startswith("sessions/")
    latest = float("inf")
    for version in standing_versions(log.journal):
        if version.change or (version.author == OUTSIDE and (is_session or is_foreign)):
            continue
        if is_session and version.note in _CHAT_NOTES:
            continue
        if version.size is None and path in in_trash:
            continue
        # An outside edit has the file's time, which may be wrong, but its order is certain.
        latest = min(latest, version.time)
        yield _Undoable(latest, path, version)


def _take_back(workspace: Workspace, trash: TrashCan, change: _Undoable) -> Undone | None:
    """Undo one change, or return None if the file no longer shows it."""
    path, what = change.path, change.what
    folder = workspace.folder_for(path)
    if isinstance(what, Trashed):
        if os.path.lexists(path):
            return None
        trash.restore(what)
    elif isinstance(what, Record):
        with workspace.data_folder.lock():
            if what.id not in workspace.changes.log.ids():
                return None  # Another process took it back while this one waited for the lock.
            workspace.changes.undo(what)
    else:
        with folder.lock():
            # Another process may have taken it back while this one waited for the lock.
            is_standing = what in standing_versions(folder.journal(path))
            if not (is_standing and _revert(workspace, path, what)):
                return None
    return _described(change)


def _described(change: _Undoable) -> Undone:
    path, what = change.path, change.what
    if isinstance(what, Trashed):
        return Undone(path, what.deleted_at, what.author, f"delete {what.label}")
    if isinstance(what, Record):
        return _undone(what, path)
    return Undone(path, what.time, what.author, what.note)


def _reverted(
    workspace: Workspace, path: Path, version: Version, current: bytes | None
) -> bytes | None:
    folder = workspace.folder_for(path)
    before, after = map(folder.journal(path).content, (version.number - 1, version.number))
    is_gone = current is None and after is not None
    new = None if is_gone else without_change(path, before, after, folder.kept(current))
    return folder.restorable(path, new, current)


def _revert(workspace: Workspace, path: Path, version: Version) -> bool:
    folder, note = workspace.folder_for(path), f"{UNDO_NOTE} {version.number}"
    changed = False

    def change(current: bytes | None) -> bytes | None:
        nonlocal changed
        new = _reverted(workspace, path, version, current)
        changed = new != current
        return new

    try:
        if isinstance(folder, ForeignFiles):
            workspace.changes.apply(note, {path: change}, undoes="")
        else:
            folder.update(path, change, note=note)
    except MergeConflictError:
        cause = f"version {version.number} cannot be taken back alone: later changes build on it"
        fix = f"To drop those too, restore version {version.number - 1} from its history."
        raise ConflictError(cause, fix, path) from None
    return changed
