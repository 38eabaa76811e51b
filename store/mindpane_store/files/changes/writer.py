"""Apply a change to all of its files or to none, take one back, and finish one after a kill.

The order is: take every lock, compute and parse each result, save the record, stage each file,
swap each one in, carry out any steps, and close the record. So no file changes before its undo is
safe on disk.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from mindpane_store.errors import (
    BrokenFileError,
    ConflictError,
    NotFoundError,
    StoreError,
    explained,
)
from mindpane_store.files import disk
from mindpane_store.files.authors import acting_author
from mindpane_store.files.changes import file_swap
from mindpane_store.files.changes.file_patch import (
    FilePatch,
    checksum_of,
    patch_between,
    taken_back,
)
from mindpane_store.files.changes.log import ChangeLog, Record
from mindpane_store.files.changes.privacy import gains_secret
from mindpane_store.files.erased import Erased
from mindpane_store.files.folder import Folder, Transform, refuse_unwritable
from mindpane_store.files.journal import OUTSIDE, UNDO_NOTE
from mindpane_store.files.locations import user_state_dir
from mindpane_store.files.names import is_log
from mindpane_store.files.owner_lock import owner_lock
from mindpane_store.files.unmask import would_write_mask
from mindpane_store.text.parsing.config_document import is_config, parsed
from mindpane_store.text.secret_rules import ERASED

if TYPE_CHECKING:
    from mindpane_store.files.changes.steps import Steps

_ATTEMPTS = 20
_A_SAVE_SECONDS = 0.5


@dataclass
class _Write:
    """One file's write. `found` is what the file holds, and `old` what the change was made to.

    They differ only if a save by the agent was overtaken, and the change is redone on top of it.
    """

    path: Path
    transform: Transform
    found: bytes | None
    old: bytes | None
    new: bytes | None
    patch: FilePatch


def read_whole(path: Path) -> bytes | None:
    """Read a file. If it was emptied just now, wait for the program that is saving it in place."""
    data, deadline = disk.read_bytes(path), time.monotonic() + _A_SAVE_SECONDS
    while data == b"" and time.monotonic() < deadline:
        if (found := disk.signature(path)) and time.time() - found[1] / 1e9 > _A_SAVE_SECONDS:
            break
        time.sleep(0.002)
        data = disk.read_bytes(path)
    return data


class ChangeWriter:
    def __init__(
        self,
        log: ChangeLog,
        data: Folder,
        erased: Erased,
        folder_for: Callable[[Path], Folder],
        lock_of: Callable[[Path], Path | None],
        project: Path,
        require_idle: Callable[[Sequence[str]], None],
    ) -> None:
        self.log, self._data, self._erased = log, data, erased
        self._folder_for, self._lock_of, self._project = folder_for, lock_of, project
        self._require_idle = require_idle

    def apply(
        self,
        title: str,
        transforms: Mapping[Path, Transform],
        *,
        undoes: str | None = None,
        steps: "Steps | None" = None,
        idle: Sequence[str] = (),
    ) -> list[Path]:
        """Change the files as one unit, and return those that changed.

        No file of `transforms` may be in a folder that one of the `steps` renames.
        """
        if idle:
            self._require_idle(idle)
        with self._locks(transforms):
            planned = (self._plan(path, transform) for path, transform in transforms.items())
            writes = [write for write in planned if write]
            author = acting_author.get() or self._data.author
            record = Record(self.log.next_id(), title, author, [], undoes, idle=idle)
            if writes or undoes or steps:
                self._carry_out(record, writes, steps)
        return [write.path for write in writes]

    def skip_last(self) -> Record:
        """Let the newest change stand for good, so that an undo goes further back."""
        with self._data.lock():
            if (record := next(self.log.newest_first(), None)) is None:
                raise NotFoundError("no change to another agent's file is on record")
            self.log.remove(record)
        return record

    def undo(self, record: Record) -> None:
        """Take back all of a change, or none of it if any of its files has changed there since."""
        transforms = {Path(p["path"]): partial(taken_back, p, self._erased) for p in record.files}
        steps = _steps_of(record).reverse(record.time) if record.steps else None
        title = f"undo {record.title}"
        self.apply(title, transforms, undoes=record.id, steps=steps, idle=record.idle)
        for patch in reversed(record.files):
            file_swap.remove_empty(patch.get("new_folders", []))

    def finish_interrupted(self, *, take_back: bool = False) -> bool:
        """Complete the change of a process that was killed, or else take all of it back.

        Return True if it was taken back, or had not begun.
        """
        with self._data.bare_lock():
            if (record := self.log.pending()) is None:
                return False
            try:
                with self._locks(record.paths):
                    return self._recover(record, take_back and record.undoes is None)
            except StoreError as problem:
                # It must not stop every later write. As a closed record it can still be undone.
                self._discard_staged(record)
                if record.undoes is None and self.log.is_swapping(record):
                    self.log.commit(record)
                else:
                    self.log.abandon()
                cause = f"“{record.title}” was interrupted, and is half done: {problem.cause}"
                fix = "Run `mindpane undo` once that is mended."
                self._data.warn(StoreError(cause, fix, problem.path))
                return False

    @contextmanager
    def _locks(self, paths: Iterable[Path]) -> Iterator[None]:
        with ExitStack() as locks:
            locks.enter_context(self._data.lock())
            for path in paths:
                (folder := self._folder_for(path)).guard(path)
                locks.enter_context(folder.lock())
            for lock in sorted({*filter(None, map(self._lock_of, paths))}):
                locks.enter_context(owner_lock(lock))
            yield

    def _plan(self, path: Path, transform: Transform) -> _Write | None:
        found = read_whole(path)
        new = transform(found)
        if new == found:
            return None
        refuse_unwritable(path, new)
        # A definition that we parked may have been erased since.
        if self._erased.scrubber and is_config(path) and not self._is_ours(path):
            mask = ERASED.encode()
            if (new or b"").count(mask) > (found or b"").count(mask):
                raise would_write_mask(path)
        patch = patch_between(path, found, new)
        if folders := file_swap.missing_folders(path):
            patch["new_folders"] = [*map(str, folders)]
        return _Write(path, transform, found, found, new, patch)

    def _is_ours(self, path: Path) -> bool:
        return self._folder_for(path).keeps_versions(path) or path.is_relative_to(user_state_dir())

    def _carry_out(self, record: Record, writes: list[_Write], steps: "Steps | None") -> None:
        try:
            if steps:
                self._record(record := record._replace(steps=steps.as_json()), writes)
                steps.prepare(record.id)
                record = record._replace(steps=steps.as_json())  # It now has their checksums.
            self._record(record, writes)
            for write in writes:
                self._stage(record, write)
            self.log.set_swapping(record, True)
            for write in writes:
                self._swap_in(record, write, writes)
            if steps:
                steps.carry_out(record.id)
            self.log.commit(record)
        except BaseException as error:
            self._fail(record, error)
            raise
        for write in writes:
            self._add_version(record, write.path, write.new)

    def _record(self, record: Record, writes: list[_Write]) -> None:
        record.files[:] = [write.patch for write in writes]
        self.log.begin(record)

    def _stage(self, record: Record, write: _Write) -> None:
        path, folder = write.path, self._folder_for(write.path)
        if folder.keeps_versions(path):
            written = disk.signature(path)
            folder.journal(path).keep(write.old, written and written[0] / 1e9)
        if write.new is not None:
            is_new_and_private = write.old is None and (folder.is_private or is_log(path.name))
            private = is_new_and_private or gains_secret(path, write.old, write.new, self._project)
            with explained("save", path):
                staged = file_swap.staged_path(path, record.id)
                file_swap.stage(path, staged, write.new, private=private)

    def _swap_in(self, record: Record, write: _Write, writes: list[_Write]) -> None:
        """Replace one file, redoing the edit if its agent has saved it in the meantime."""
        path = write.path
        for _ in range(_ATTEMPTS):
            staged = None if write.new is None else file_swap.staged_path(path, record.id)
            # The old file stays open, to see what reaches it just before the rename.
            with explained("save", path), disk.opened(path) as previous:
                if disk.holds(path, write.found):
                    is_renamed = not file_swap.has_hard_links(path)
                    file_swap.swap_in(path, staged)
                    late = _saved_late(previous, write) if is_renamed else None
                    if late is None or not is_config(path):
                        return self._keep_late(write, late)
                    write.found, write.old = write.new, late
                else:
                    write.found = write.old = read_whole(path)
            write.new = write.transform(write.old)
            write.patch = write.patch | patch_between(path, write.old, write.new)
            self._record(record, writes)
            self._stage(record, write)
            if write.new is None and write.found is None:
                return None
        raise ConflictError("another program keeps changing it", "Try again in a moment.", path)

    def _keep_late(self, write: _Write, late: bytes | None) -> None:
        if late is not None:
            folder = self._folder_for(write.path)
            with suppress(StoreError):
                folder.journal(write.path).add(
                    late, OUTSIDE, "saved at the same instant", sync=True
                )
            folder.merge_late(Path(os.path.realpath(write.path)), write.old, late, write.new)

    def _fail(self, record: Record, error: BaseException) -> None:
        """Put back the files that were already swapped. If that fails too, the record stays."""
        try:
            self._roll_back(record)
        except StoreError as problem:
            cause = f"the change stopped midway, and could not be reversed: {problem.cause}"
            fix = f"{problem.fix} Then run `mindpane undo`."
            raise StoreError(cause, fix, problem.path) from error

    def _recover(self, record: Record, take_back: bool) -> bool:
        states = [self._state(record, patch) for patch in record.files]
        is_closing = bool(record.undoes) and record.undoes not in self.log.ids()
        has_begun = "done" in states or (bool(record.steps) and self.log.is_swapping(record))
        if not is_closing and (take_back or not has_begun or "blocked" in states):
            self._roll_back(record)
            return True
        for patch, state in zip(record.files, states, strict=True):
            path = Path(patch["path"])
            if state == "waiting":
                staged = file_swap.staged_path(path, record.id)
                with explained("save", path):
                    file_swap.swap_in(path, None if patch["after"] is None else staged)
        if record.steps:
            try:
                _steps_of(record).finish(record.id)
            except ConflictError:
                self._roll_back(record)
                return True
        self._discard_staged(record)
        self.log.commit(record)
        for patch, path in zip(record.files, record.paths, strict=True):
            if checksum_of(content := disk.read_bytes(path)) == patch["after"]:
                self._add_version(record, path, content)
        return False

    def _state(self, record: Record, patch: FilePatch) -> str:
        """Return `waiting`, `done`, or `blocked` if the file is not staged or was saved since."""
        if not self.log.is_swapping(record):
            return "blocked"
        path = Path(patch["path"])
        staged, now = file_swap.staged_path(path, record.id), checksum_of(disk.read_bytes(path))
        if now != patch["before"] and file_swap.is_half_written(path, staged):
            with explained("save", path):
                file_swap.swap_in(path, staged)
            return "done"
        if now == patch["before"]:
            is_staged = checksum_of(disk.read_bytes(staged)) == patch["after"]
            return "waiting" if is_staged else "blocked"
        was_swapped = patch["after"] is not None and not staged.exists()
        return "done" if now == patch["after"] or was_swapped else "blocked"

    def _roll_back(self, record: Record) -> None:
        if record.steps and self.log.is_swapping(record):
            _steps_of(record).roll_back(record.id)
        for patch in reversed(record.files):
            path = Path(patch["path"])
            if self._state(record, patch) == "done":
                now = disk.read_bytes(path)
                if (old := taken_back(patch, self._erased, now)) != now:
                    self._put(path, old, file_swap.staged_path(path, f"{record.id}.back"))
        self.log.set_swapping(record, False)
        self._discard_staged(record)
        self.log.abandon()

    def _put(self, path: Path, content: bytes | None, staged: Path) -> None:
        with explained("put back", path):
            if content is not None:
                file_swap.stage(path, staged, content, private=not path.exists())
            file_swap.swap_in(path, None if content is None else staged)

    def _discard_staged(self, record: Record) -> None:
        if record.steps:
            _steps_of(record).discard_staged(record.id)
        for patch in reversed(record.files):
            for name in (record.id, f"{record.id}.back"):
                with suppress(OSError):
                    file_swap.staged_path(Path(patch["path"]), name).unlink()
            file_swap.remove_empty(patch.get("new_folders", []))

    def _add_version(self, record: Record, path: Path, content: bytes | None) -> None:
        """Add the new content to history. If that fails, the next save adds it."""
        folder = self._folder_for(path)
        with suppress(StoreError):
            if folder.keeps_versions(path):
                journal = folder.journal(path)
                undone = [v for v in journal.versions() if v.change and v.change == record.undoes]
                note = f"{UNDO_NOTE} {undone[-1].number}" if undone else record.title
                journal.add(content, record.author, note, change=record.id)
        folder.on_write(path)


def _steps_of(record: Record) -> "Steps":
    from mindpane_store.files.changes.steps import Steps  # Few changes have any.

    return Steps.from_json(record.steps)


def _saved_late(previous: BinaryIO | None, write: _Write) -> bytes | None:
    """Return what a program wrote to the old file as it was replaced, or None if nothing."""
    deadline = time.monotonic() + _A_SAVE_SECONDS
    while previous:
        previous.seek(0)
        if (late := previous.read()) == write.found:
            break
        with suppress(BrokenFileError):  # The agent is mid-save.
            if late and (not is_config(write.path) or parsed(late, write.path) is not None):
                return late
        if time.monotonic() > deadline:
            break
        time.sleep(0.002)
    return None
