"""Add mindpane's own records of a project, and git's links to its worktrees, to a move."""

import os
from collections.abc import Iterator
from pathlib import Path

import orjson

from mindpane_store.files import disk
from mindpane_store.files.history.logs import logs
from mindpane_store.files.journal import HEADER_START
from mindpane_store.files.moves import rebased
from mindpane_store.files.names import user_files
from mindpane_store.files.project_roots import CHECKOUTS
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.projects.relocation import Relocation

_STATE = (
    "approvals.json",
    CHECKOUTS,
    "guards.json",
    "parked-servers.json",
    "parked-hooks.json",
    "sources.json",
)
_DATA = "rules.json", "task_projects.json", "mcp_servers.json"
_WITH_WORDS = "inbox.json", "facts.json"  # Only their `project` is an address.


def move_own_records(plan: Relocation, workspace: Workspace) -> None:
    """Call it after the agents have added their renames, which our records of memory follow."""
    data = workspace.data_dir
    for path in (*(workspace.state_folder.root / n for n in _STATE), *(data / n for n in _DATA)):
        plan.rekey(path)
    for name in _WITH_WORDS:
        plan.rekey(data / name, only=("project",))
    for folder in (data / "sessions", data / "sessions" / "archive"):
        for entry in user_files(folder, (".json",)):
            plan.readdress(Path(entry.path), [("project",)])
    for facts in sorted((data / "kept").rglob("*.facts")):
        plan.readdress(facts, [("project",)])
    _move_history(plan, workspace)
    _move_reviewed_copies(plan, workspace.data_folder.internal / "seen")


def _move_history(plan: Relocation, workspace: Workspace) -> None:
    """A file's log is named after its path, and each version in it repeats that path."""
    foreign = workspace.foreign
    for log in logs(workspace):
        if log.folder is foreign and (path := log.path()):
            new = Path(plan.moved(str(path)))
            target = log.journal.log.with_name(f"{foreign.key_for(new)}.log")
            if new != path and not target.exists():
                was, now = (HEADER_START + orjson.dumps(str(p)) for p in (path, new))
                data = disk.read_bytes(log.journal.log) or b""
                plan.splice(log.journal.log, ((at, was, now) for at in _places(data, was)))
                plan.rename(log.journal.log, target)


def _places(data: bytes, text: bytes) -> Iterator[int]:
    place = -1
    while (place := data.find(text, place + 1)) >= 0:
        yield place


def _move_reviewed_copies(plan: Relocation, root: Path) -> None:
    for copy in sorted(path for path in root.rglob("*") if path.is_file()):
        name = str(copy).removeprefix(str(root))
        original = name.removesuffix(".seen")
        target = Path(f"{root}{plan.moved(original)}{name[len(original) :]}")
        if not target.exists():
            plan.rename(copy, target, root)


def move_worktree_links(plan: Relocation, top: str) -> list[str]:
    """Mend the links between the repository now at `top` and its worktrees, and return those."""

    def follow(file: Path, prefix: bytes = b"") -> Path | None:
        text = (disk.read_bytes(file) if file.is_file() else None) or b""
        if not text.startswith(prefix) or not (named := os.fsdecode(text[len(prefix) :]).strip()):
            return None
        if plan.holds(named):
            plan.splice(file, [(0, text, prefix + os.fsencode(plan.moved(named)) + b"\n")])
        return file.parent / rebased(named, plan.old, top)

    if record := follow(Path(top, ".git"), b"gitdir: "):  # The project is itself a worktree.
        follow(record / "gitdir")
    links = [follow(file) for file in sorted(Path(top).glob(".git/worktrees/*/gitdir"))]
    worktrees = [link.parent for link in links if link and link.name == ".git"]
    for worktree in worktrees:
        follow(worktree / ".git", b"gitdir: ")
    return [*map(str, worktrees)]
