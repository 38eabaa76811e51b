"""Change many files, in both folders, so that all of them change or none does.

New contents are first written beside their targets. A plan is then saved in the data folder,
and from there on only renames are left. If one fails, those before it are reversed. If the
process dies, the plan is still there, and `finish_interrupted` carries it out.

Folders get moved and copied, so a plan knows its project by a marker in it, not by its path.
The files of a project that is not in use stay in the plan until it is.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store import system
from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.authors import acting_author
from mindpane_store.files.folder import Folder
from mindpane_store.text.parsing.json_parse import loads

PLAN_PREFIX, _BACKWARD = "interrupted", "-back.json"
_FLUSHING_THREADS = 16


class Write(NamedTuple):
    """One file to write, or to remove if `chunks` is None. `mode` applies only to a new file."""

    folder: Folder
    path: Path
    chunks: Callable[[], Iterable[bytes]] | None
    mode: int = 0o600
    modified: float | None = None


class _Swap(NamedTuple):
    folder: Folder
    path: Path
    removes: bool
    existed: bool
    tag: str

    @property
    def target(self) -> Path:
        return self.path if self.removes else Path(os.path.realpath(self.path))

    def beside(self, side: str) -> Path:
        return self.target.with_name(f".{self.tag}.{side}{disk.TEMPORARY_SUFFIX}")


class Plan(NamedTuple):
    """A transaction's plan: `swaps` in the folders in use, and `elsewhere` in another `project`."""

    path: Path
    note: str
    project: str | None
    swaps: list[_Swap]
    elsewhere: list[Any]

    def save(self, rows: list[Any]) -> None:
        fields = {"note": self.note, "project": self.project, "files": rows}
        disk.replace_file(self.path, json.dumps(fields).encode())

    def close(self) -> None:
        """Record that `swaps` need no more work."""
        if self.elsewhere:
            self.save(self.elsewhere)
        else:
            disk.remove(self.path)

    def markers(self) -> set[Path]:
        data = self.path.parent
        return {_marker(s.folder, s.tag) for s in self.swaps if s.folder.internal != data}


def apply_all(data: Folder, writes: Sequence[Write], note: str) -> None:
    """Write all of the files or none. The caller locks the data folder and each one written to."""
    batch = os.urandom(6).hex()
    swaps = [
        _Swap(w.folder, w.path, w.chunks is None, os.path.exists(w.path), f"{batch}-{index}")
        for index, w in enumerate(writes)
    ]
    project = next((str(s.folder.root) for s in swaps if s.folder is not data), None)
    plan = Plan(data.internal / f"{PLAN_PREFIX}-{batch}.json", note, project, swaps, [])
    try:
        for write, swap in zip(writes, swaps, strict=True):
            write.folder.guard(write.path)
            with explained("write", write.path):
                _stage(write, swap)
        _flush(swaps)
        _sync(swaps)
        for marker in plan.markers():
            disk.replace_file(marker, b"")
        plan.save([[s.folder is data, s.folder.relative(s.path), *s[2:]] for s in swaps])
    except BaseException:
        plan.close()
        _discard(plan, "new")
        raise
    _carry_out(plan)


def interrupted_plans(data: Folder, project: Folder) -> list[Plan]:
    paths = sorted(data.internal.glob(f"{PLAN_PREFIX}*.json"))
    found = ((path, disk.read_bytes(path)) for path in paths)
    return [_read_plan(path, text, data, project) for path, text in found if text is not None]


def is_interrupted(folder: Folder, data: Folder, project: Folder) -> bool:
    plans = interrupted_plans(data, project)
    return any(swap.folder.root == folder.root for plan in plans for swap in plan.swaps)


def finish_interrupted(data: Folder, project: Folder) -> None:
    """Complete, in these two folders, what a process that died left half done."""
    with ExitStack() as locks:
        for folder in (data, project):
            if folder is data or is_interrupted(folder, data, project):
                locks.enter_context(folder.bare_lock())
        for plan in interrupted_plans(data, project):
            if plan.swaps:
                (_reverse if plan.path.name.endswith(_BACKWARD) else _carry_out)(plan)


def _marker(project: Folder, tag: str) -> Path:
    return project.internal / (tag.partition("-")[0] + disk.TEMPORARY_SUFFIX)


def _stage(write: Write, swap: _Swap) -> None:
    if write.chunks is None:
        return
    if os.path.isdir(swap.target):
        raise StoreError("a folder stands where this file belongs", "Move it away.", write.path)
    disk.make_dirs(swap.target.parent, write.folder.dir_mode)
    descriptor = os.open(swap.beside("new"), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        for chunk in write.chunks():
            disk.write_all(descriptor, chunk)
        if swap.existed:
            disk.copy_owner_and_mode(swap.target.stat(), descriptor)
        else:
            os.fchmod(descriptor, write.mode)
        if write.modified:
            os.utime(descriptor, (write.modified, write.modified))
    finally:
        os.close(descriptor)


def _flush(swaps: list[_Swap]) -> None:
    def flush(swap: _Swap) -> None:
        with explained("write", swap.path), open(swap.beside("new"), "rb") as file:
            system.sync(file.fileno())

    # Side by side, thousands of files share a few trips to the disk.
    with ThreadPoolExecutor(_FLUSHING_THREADS) as pool:
        run = pool.map if len(swaps) > _FLUSHING_THREADS else map
        list(run(flush, [swap for swap in swaps if not swap.removes]))


def _carry_out(plan: Plan) -> None:
    try:
        for swap in plan.swaps:
            with explained("replace", swap.path):
                _swap_in(swap)
        _sync(plan.swaps)
        plan.close()
    except BaseException:
        backward = plan._replace(path=plan.path.with_name(plan.path.stem + _BACKWARD))
        try:
            with explained("rename", plan.path):
                os.replace(plan.path, backward.path)
            _reverse(backward)
        except StoreError as error:
            cause = f"the change stopped midway, and could not be reversed: {error.cause}"
            fix = f"Nothing is lost. {error.fix} Then run `mindpane doctor --fix`."
            raise StoreError(cause, fix, error.path) from error
        raise
    with suppress(OSError):
        disk.sync_dir(plan.path.parent)
    _discard(plan)
    for swap in plan.swaps:
        # If history cannot take the old file, it stays beside the new one, for doctor to find.
        with suppress(StoreError, OSError):
            _record(swap, plan.note)


def _swap_in(swap: _Swap) -> None:
    target, new, old = swap.target, swap.beside("new"), swap.beside("old")
    if swap.removes:
        if os.path.lexists(target) and not os.path.lexists(old):
            os.rename(target, old)
    elif new.exists():
        if target.exists():
            old.unlink(missing_ok=True)
            try:
                os.link(target, old)  # Readers take no lock, so the name must never be missing.
            except OSError:
                os.rename(target, old)  # Not every file system has hard links.
        os.replace(new, target)


def _reverse(plan: Plan) -> None:
    for swap in reversed(plan.swaps):
        target, new, old = swap.target, swap.beside("new"), swap.beside("old")
        with explained("put back", swap.path):
            if os.path.lexists(old):
                os.replace(old, target)
            elif not (swap.removes or swap.existed or new.exists()) and target.exists():
                os.rename(target, new)
    _sync(plan.swaps)
    plan.close()
    _discard(plan, "new", "old")


def _record(swap: _Swap, note: str) -> None:
    folder, old = swap.folder, swap.beside("old")
    journal = None if swap.path.is_relative_to(folder.internal) else folder.journal(swap.path)
    replaced = disk.read_bytes(old) if journal else None
    # An added file starts no history: a restore into an empty folder would double its size.
    if journal and (replaced is not None or journal.versions()):
        content = disk.read_bytes(swap.path)
        if replaced is not None or not journal.ends_with(content):
            journal.keep(replaced, None if replaced is None else old.stat().st_mtime)
            journal.add(content, acting_author.get() or folder.author, note)
    old.unlink(missing_ok=True)


def _sync(swaps: list[_Swap]) -> None:
    for directory in {swap.target.parent for swap in swaps}:
        with explained("write to the folder", directory), suppress(FileNotFoundError):
            disk.sync_dir(directory)


def _discard(plan: Plan, *sides: str) -> None:
    for path in (*plan.markers(), *(swap.beside(side) for swap in plan.swaps for side in sides)):
        with suppress(OSError):
            path.unlink()


def _read_plan(path: Path, text: bytes, data: Folder, project: Folder) -> Plan:
    try:
        fields = loads(text, path)
        plan = Plan(path, str(fields["note"]), fields["project"], [], [])
        # Release 0.1 made no markers, and put no batch in a plan's name.
        is_known_by_path = path.name in (f"{PLAN_PREFIX}.json", PLAN_PREFIX + _BACKWARD)
        is_at_path = is_known_by_path and plan.project == str(project.root)
        for row in fields["files"]:
            is_data, name, removes, existed, tag = row
            if {"", ".."} & {*name.split("/")} or not re.fullmatch(r"\w+-\d+", tag):
                raise ValueError(name)
            if is_data or is_at_path or _marker(project, tag).exists():
                folder = data if is_data else project
                plan.swaps.append(_Swap(folder, folder.root / name, removes, existed, tag))
            else:
                plan.elsewhere.append(row)
    except (StoreError, AttributeError, KeyError, TypeError, ValueError):
        fix = "Delete this file, then restore a backup."
        raise StoreError("the record of an interrupted change is damaged", fix, path) from None
    return plan
