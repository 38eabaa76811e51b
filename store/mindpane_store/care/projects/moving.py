"""Plan the move of a project as one change."""

import json
import os
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.sources.sources import Sources
from mindpane_store.agents.registry import require_sessions
from mindpane_store.care.projects.bindings import bindings, count_sessions
from mindpane_store.care.projects.local_files import has_no_link, is_tracked
from mindpane_store.care.projects.own_records import move_own_records, move_worktree_links
from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files import disk
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes.row_step import Rows
from mindpane_store.files.changes.step import Rename, Step
from mindpane_store.files.changes.steps import Steps
from mindpane_store.files.locations import StrPath, absolute
from mindpane_store.files.moves import Move, is_within, mentions, moves_file, recorded_moves
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.project_roots import ProjectRoots
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.projects.relocation import Relocation
from mindpane_store.text.plurals import counted

OURS = "mindpane"


class Part(NamedTuple):
    """What a move changes of one program: counts of logs and of rows, and its configs."""

    title: str
    logs: int
    renames: int
    rows: int
    configs: list[Path]


class PlannedMove(NamedTuple):
    old: str
    new: str
    renames_folder: bool
    parts: list[Part]
    change: Change


def plan_move(
    workspace: Workspace,
    sources: Sources,
    catalog: Catalog,
    folders: tuple[StrPath, StrPath],
    progress: Progress = no_progress,
) -> PlannedMove:
    """Plan to rebind all that names the first folder to the second.

    `progress` is called while this plans, with a total of 0, and again while the change is applied.
    """
    old, new = _checked(workspace, *folders)
    workspace.require_idle([old, new])
    is_there = os.path.isdir(old) and not os.path.islink(old)
    top = old if is_there else new
    is_one = _is_one(old, new)
    read, agents = count(1), bindings(sources)
    plan, parts = Relocation(old, new, lambda: progress(next(read), 0)), list[Part]()
    unbound = {source.kind for source in sources.list()} - {b.agent.kind for b in agents}
    staying = count_sessions(catalog, unbound, plan.holds)
    rebound = [str(workspace.data_dir / "sessions")]

    def note_part(title: str, steps: int, edits: int) -> None:
        if part := _part(title, plan.steps[steps:], plan.edits[edits:]):
            parts.append(part)

    for binding in agents:
        before = len(plan.steps), len(plan.edits)
        if binding.move_sessions(plan):
            rebound += map(str, (*binding.homes, binding.copies))
        binding.move_settings(plan)
        for name in binding.project_configs if is_one else ():
            _move_local_config(plan, top, Path(top, name))
        note_part(binding.agent.title, *before)
    before = len(plan.steps), len(plan.edits)
    move_own_records(plan, workspace)
    note_part(OURS, *before)
    before = len(plan.steps), len(plan.edits)
    worktrees = move_worktree_links(plan, top) if is_one else []
    note_part("git", *before)

    if renames_folder := is_there and not os.path.lexists(new):
        plan.steps.append(Rename(old, new))
    if plan.steps or plan.edits or plan.notes or staying:
        move = Move(old, new, time.time(), tuple(rebound))
        plan.edits.append(Edit.of_settings(moves_file(), move.add_to))
    elif not any(move[:2] == (old, new) for move in recorded_moves()):
        raise NotFoundError("no agent has worked there", "See `mindpane projects list`.", Path(old))
    if is_there and not renames_folder:
        plan.notes.append("both folders exist, so the files in them stay where they are")
    plan.notes.extend(
        f"{require_sessions(kind).title}'s own files are not changed, because mindpane cannot do "
        f"that safely. It lists {counted(number, 'session')} of them under the new path"
        for kind, number in staying.items()
    )
    plan.notes += _own_configs_naming(old, top, {step.path for step in plan.steps})
    steps = Steps(plan.steps, progress) if plan.steps else None
    title, idle = f"move {old} to {new}", [old, new, *worktrees]
    change = Change(workspace, title, plan.edits, plan.notes, steps, idle)
    return PlannedMove(old, new, renames_folder, parts, change)


def _part(title: str, steps: list[Step], edits: list[Edit]) -> Part | None:
    renames = sum(isinstance(step, Rename) for step in steps)
    databases = [step for step in steps if isinstance(step, Rows)]
    rows, logs = sum(len(step.rows) for step in databases), len(steps) - renames - len(databases)
    return Part(title, logs, renames, rows, [e.path for e in edits]) if steps or edits else None


def _is_one(old: str, new: str) -> bool:
    return not (os.path.isdir(old) and os.path.isdir(new)) or os.path.islink(old)


def _move_local_config(plan: Relocation, top: str, path: Path) -> None:
    """Rebind a config in the project that git does not track. An `Edit` cannot follow a rename."""
    if has_no_link(path) and (data := disk.read_bytes(path)) and not is_tracked(top, path):
        old, new = (json.dumps(p, ensure_ascii=False)[1:-1].encode() for p in (plan.old, plan.new))
        starts = mentions(data.decode("latin-1"), old.decode("latin-1"))
        plan.splice(path, ((start, old, new) for start in starts))


def _own_configs_naming(old: str, top: str, rebound: set[str]) -> list[str]:
    """Name the project's other configs that hold the old path. They may be shared through git."""
    configs = (
        path
        for pattern in (".*.json", ".*/*.json", ".*/*.toml")
        for path in Path(top).glob(pattern)
        if str(path) not in rebound
    )
    return [
        f"{path.relative_to(top)} in the project names the old path; edit it if it needs the new"
        for path in sorted(configs)
        if path.is_file() and os.access(path, os.R_OK) and _names(path.read_bytes(), old)
    ]


def _names(data: bytes, folder: str) -> bool:
    return any(os.fsencode(folder) + end in data for end in (b"/", b'"'))


def _checked(workspace: Workspace, first: StrPath, second: StrPath) -> tuple[str, str]:
    """Return both paths as agents record them, or raise if the move cannot be made."""
    old, new = os.path.realpath(absolute(first)), os.path.realpath(absolute(second))
    if old == new:  # A link may have been left in the old place.
        old = os.path.join(os.path.realpath(absolute(first).parent), absolute(first).name)
    if is_within(old, new) or is_within(new, old):
        cause = "the two folders are the same, or one is inside the other"
        raise InvalidValueError(cause, "Name the project's old path, and then its new one.")
    ours = [os.path.realpath(path) for path in (workspace.data_dir, workspace.state_folder.root)]
    for folder in (old, new):
        if os.path.lexists(folder) and not os.path.isdir(folder):
            raise InvalidValueError("is not a folder", "Name a project's folder.", Path(folder))
        if ProjectRoots().is_shared(Path(folder)):
            raise InvalidValueError("is not a project", "Name a folder below it.", Path(folder))
    if any(is_within(path, old) for path in ours):
        fix = "Rename the folder yourself, and run this again with the data folder's new path."
        raise InvalidValueError("holds mindpane's own data", fix, Path(old))
    if not os.path.isdir(new):
        parent = os.path.dirname(new)
        if not (os.path.isdir(old) and os.path.isdir(parent)):
            missing = Path(parent if os.path.isdir(old) else old)
            raise NotFoundError("there is no such folder", "Check the path.", missing)
        if os.stat(old).st_dev != os.stat(parent).st_dev:
            fix = "Move the folder with `mv`, and then run this again."
            raise InvalidValueError("is on another disk", fix, Path(parent))
    return old, new
