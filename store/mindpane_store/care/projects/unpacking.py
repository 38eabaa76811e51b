"""Check a project's archive, and plan to lay it out on this machine as one change."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from mindpane_store.activity.sources.sources import Sources
from mindpane_store.care.backups import encryption
from mindpane_store.care.backups.snapshot import Snapshot, scratch_file
from mindpane_store.care.projects.archive import (
    BadArchiveError,
    Entry,
    Manifest,
    member_lines,
    read_archive,
)
from mindpane_store.care.projects.arriving_logs import ArrivingLogs
from mindpane_store.care.projects.arriving_notes import Conflict, plan_note
from mindpane_store.care.projects.bindings import bindings
from mindpane_store.care.projects.local_files import (
    has_no_link,
    is_instruction_file,
    is_tracked,
    plan_server,
)
from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files import disk
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.changes.steps import Steps
from mindpane_store.files.locations import StrPath
from mindpane_store.files.moves import Move, moves_file, recorded_moves
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.project_roots import ProjectFolders, ProjectRoots
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MAX_INSTRUCTION_BYTES, MEBIBYTE
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.item import MEMORY, Item
from mindpane_store.steering.mcp.servers import AgentServers


class PlannedUnpack(NamedTuple):
    """What unpacking would do. `sessions` counts each agent's sessions by their outcome."""

    sessions: dict[str, dict[str, int]]
    conflicts: list[Conflict]
    change: Change

    @property
    def is_empty(self) -> bool:
        return not (self.change.edits or self.change.steps)


@dataclass
class Unpacking:
    """An archive that has passed every check."""

    workspace: Workspace
    servers: AgentServers
    agents: dict[str, Binding]
    path: Path
    manifest: Manifest
    files: Snapshot
    progress: Progress

    @property
    def project(self) -> str:
        return os.path.realpath(self.workspace.project_dir)

    def set_up_agents(self) -> None:
        """Let agents make the empty databases that their sessions go into."""
        kinds = {entry.agent for entry in self.manifest.files.values()} & self.agents.keys()
        for kind in sorted(kinds):
            self.agents[kind].set_up(self.project)

    def plan(self) -> PlannedUnpack:
        project, read, conflicts = self.project, count(1), list[Conflict]()
        places = self.manifest.project, project, ProjectFolders(project)
        plan = Arrival(*places, self.workspace.erased, lambda: self.progress(next(read), 0))
        logs: dict[str, list[Item]] = {}
        for member, entry in self.manifest.files.items():
            lines = partial(member_lines, self.files, member, entry.name, self.path)
            if entry.agent and self.agents[entry.agent].kind_of(entry.name) != MEMORY:
                item = Item(entry.folder, entry.name, lines, entry.modified, title=entry.title)
                logs.setdefault(entry.agent, []).append(item)
            elif path := self._place_of_text(entry, plan):
                text = plan.erased.file(b"".join(lines())) or b""
                edits, conflict = plan_note(self.workspace, path, text, entry.versions)
                plan.edits += edits
                conflicts += [conflict] if conflict else []
        for kind, items in logs.items():
            if not self.agents[kind].unpack_rows(items, plan):
                ArrivingLogs(self.agents[kind], plan, items).add_to_plan()
        for server in {(s.agent, s.name.lower()): s for s in self.manifest.servers[::-1]}.values():
            plan_server(self.servers, server, plan, self.path)
        for old in dict.fromkeys([*self.manifest.former_paths, plan.origin]) if plan.steps else ():
            if old != project and (move := Move(old, project)) not in recorded_moves():
                plan.edits.append(Edit.of_settings(moves_file(), move.add_to))
        sessions: dict[str, dict[str, int]] = {}
        for (kind, outcome), number in plan.outcomes.items():
            sessions.setdefault(kind, {})[outcome] = number
        steps = Steps(plan.steps, self.progress) if plan.steps else None
        title = f"unpack {self.path.name}"
        change = Change(self.workspace, title, plan.edits, plan.notes, steps, [project])
        return PlannedUnpack(sessions, conflicts, change)

    def _place_of_text(self, entry: Entry, plan: Arrival) -> Path | None:
        if entry.agent:
            return (
                self.agents[entry.agent].directory_for(plan.here(entry.folder), plan) / entry.name
            )
        path = Path(plan.project, entry.name)
        if has_no_link(path) and not is_tracked(plan.project, path):
            return path
        plan.notes.append(f"{path} is left as it is, because it is a link or git tracks it")
        return None

    def check_entries(self) -> None:
        for member, entry in self.manifest.files.items():
            if entry.agent:
                kind = entry.agent in self.agents and self.agents[entry.agent].kind_of(entry.name)
            else:
                kind = is_instruction_file(entry.name) and MEMORY
            if not kind:
                cause = f"holds {entry.name!r}, which is no kind of file that an archive may write"
                raise BadArchiveError(cause, self.path)
            if kind == MEMORY and self.files.files[member].size > MAX_INSTRUCTION_BYTES:
                limit = f"the limit of {MAX_INSTRUCTION_BYTES // MEBIBYTE} MiB"
                raise BadArchiveError(f"holds {entry.name!r}, which is over {limit}", self.path)


def protection_of(path: Path) -> str | None:
    with _opened(path) as file:
        return encryption.protection(file)


@contextmanager
def checked(
    workspace: Workspace,
    sources: Sources,
    servers: AgentServers,
    path: Path,
    key: tuple[StrPath | None, str | None] = (None, None),
    progress: Progress = no_progress,
) -> Iterator[Unpacking]:
    """Read and check all of an archive. `key` is a file with a secret key, or a passphrase."""
    project = workspace.project_dir
    if not project.is_dir() or ProjectRoots().is_shared(project):
        fix = "Run this in the project's folder, or name it with --project."
        raise InvalidValueError("is not a project", fix, project)
    with ExitStack() as stack:
        scratch = partial(scratch_file, workspace.data_folder.internal)
        file = stack.enter_context(_opened(path))
        if encryption.protection(file):
            encryption.decrypt(file, file := stack.enter_context(scratch()), *key, path)
        files = Snapshot(spool := stack.enter_context(scratch()))
        manifest = read_archive(file, path, files, progress)
        spool.flush()
        agents = {binding.agent.kind: binding for binding in bindings(sources)}
        unpacking = Unpacking(workspace, servers, agents, path, manifest, files, progress)
        unpacking.check_entries()
        yield unpacking


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with disk.opened(path) as file:
        if file is None:
            raise NotFoundError("there is no such file", "Check the path.", path)
        yield file
