"""Where a secret may be, other than in the sessions of the catalogue."""

import copy
import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.sources.sources import Sources
from mindpane_store.agents.registry import agents, with_mcp
from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.backups.contents import all_in
from mindpane_store.errors import StoreError
from mindpane_store.files.erasure_key import KEY_FILE
from mindpane_store.files.folder import Folder
from mindpane_store.files.locations import INTERNAL, PROJECT_STATE
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.agent import Agent
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.steering.instructions.instructions import Instructions

CONFIG, LOGIN, HISTORY, OURS = "config", "login", "file", "ours"
Unread = dict[Path, StoreError]  # What could not be looked at, and why.
# What people and programs put after a file's name when they copy it before a change.
_COPY_ENDINGS = ".bak*", ".backup*", ".orig", ".old", ".save", ".tmp*", ".corrupt*", ".*.bak", "~"
_USUAL_VARIABLES = {"XDG_CONFIG_HOME": "~/.config", "XDG_STATE_HOME": "~/.local/state"}
# These hold the erasure key and the encrypted record, which are no leaks.
_NO_SECRETS = KEY_FILE, f"{INTERNAL}/erased.json"


class Holder(NamedTuple):
    """The agent that a file belongs to, and what the file is to it."""

    kind: str
    role: str


class SecretPlaces:
    """List the files to scan, in every project that mindpane or any source has worked in."""

    def __init__(
        self, workspace: Workspace, instructions: Instructions, sources: Sources, backups: Backups
    ) -> None:
        self._workspace, self._instructions = workspace, instructions
        self.sources, self._backups = sources, backups

    def projects(self) -> list[Path]:
        named = (project.path for project in self._instructions.projects())
        paths = map(os.path.realpath, [str(self._workspace.project_dir), *named])
        return [Path(path) for path in dict.fromkeys(paths) if os.path.isdir(path)]

    def instructions(self) -> list[InstructionFile]:
        return [file for file in self._instructions.files(all_projects=True) if file.trusted]

    def our_files(self, projects: list[Path], unread: Unread) -> dict[Path, Holder]:
        """Return every file in mindpane's folders, with history, drafts and backups."""
        workspace, found = self._workspace, dict[Path, Holder]()
        folders: list[Folder] = [*workspace.folders, workspace.state_folder]
        others = (p for p in projects if os.path.isdir(p / PROJECT_STATE))
        folders += (workspace.in_project(str(project)).project_folder for project in others)
        for folder in {os.path.realpath(f.root): f for f in reversed(folders)}.values():
            skipped: dict[str, StoreError] = {}
            for name, entry in all_in(folder, skipped):
                if name not in _NO_SECRETS and os.path.isfile(entry):
                    found[Path(entry.path)] = Holder(OWN_SOURCE, LOGIN if name == ".env" else OURS)
            unread |= {folder.root / name: problem for name, problem in skipped.items()}
        try:
            found |= {backup.path: Holder(OWN_SOURCE, OURS) for backup in self._backups.list()}
        except StoreError as problem:
            unread[self._backups.folder] = problem
        return found

    def agent_files(
        self, projects: list[Path], unread: Unread, *, history: bool = True
    ) -> dict[Path, Holder]:
        """Return each agent's settings, logins and prompt history, even if it is no source."""
        added, found = self.sources.list(), dict[Path, Holder]()
        for agent in sorted(agents(), key=lambda agent: (not agent.sessions, agent.kind)):
            kind, files = agent.kind, agent.secret_files
            homes = [source.path for source in added if source.kind == kind]
            try:
                homes += _homes(agent, self._workspace.project_dir)
            except StoreError as problem:
                unread |= dict.fromkeys(homes, problem)
            groups = [
                (LOGIN, homes, files.logins),
                (CONFIG, homes, files.settings),
                (CONFIG, projects, files.project_settings),
            ]
            if history:
                groups.append((HISTORY, homes, files.history))
                groups.append((HISTORY, projects, files.project_history))
            for role, folders, declared in groups:
                patterns = [*_expanded(declared, agent)]
                for path in _matching(folders, patterns, unread):
                    if role != HISTORY or not path.is_symlink():
                        found.setdefault(path, Holder(kind, role))
                for path in () if role == HISTORY else _copies(folders, patterns):
                    found.setdefault(path, Holder(kind, role))
        for kind, agent in with_mcp().items():
            for config in (c for project in projects for c in agent.dialect_in(project).configs()):
                if os.path.isfile(config.path):
                    found.setdefault(config.path, Holder(kind, CONFIG))
        return found


def list_sessions(source: SessionSource, unread: Unread) -> dict[str, object]:
    """Return a source's addresses. A folder that it would only warn of goes into `unread`."""

    def note(problem: StoreError) -> None:
        unread[problem.path or source.folder] = problem

    lister = copy.copy(source)
    lister.warn = note
    try:
        return dict(lister.changes({}))
    except Exception as error:
        note(StoreError(f"cannot be listed ({error})", "Check the folder."))
        return {}


def _homes(agent: Agent, project: Path) -> list[Path]:
    """Return the folders in which an agent's patterns start, other than those added as sources."""
    if not agent.sessions:
        return [agent.folder] if agent.home.locate() else []
    return [*filter(None, [agent.usual_session_folder()]), *agent.used_session_folders(project)]


def _expanded(patterns: Iterable[str], agent: Agent) -> Iterator[str]:
    """Yield a pattern for each choice in `{a,b}`, with the agent's home in place of `$/`."""
    for pattern in patterns:
        if choice := re.search(r"\{(.*?)\}", pattern):
            start, end = pattern[: choice.start()], pattern[choice.end() :]
            yield from _expanded((start + one + end for one in choice[1].split(",")), agent)
        else:
            yield glob.escape(str(agent.folder)) + pattern[1:] if pattern[:2] == "$/" else pattern


def _matching(folders: list[Path], patterns: Iterable[str], unread: Unread) -> Iterator[Path]:
    for pattern in _absolute(folders, patterns):
        for depth in range(2, len(steps := pattern.split("/"))):
            for name in _glob("/".join(steps[:depth])):
                needed = os.X_OK | os.R_OK if "*" in steps[depth] else os.X_OK
                if os.path.isdir(name) and not os.access(name, needed):
                    unread[Path(name)] = StoreError("cannot be listed", "Check its permissions.")
        yield from map(Path, filter(os.path.isfile, _glob(pattern)))


def _copies(folders: list[Path], patterns: Iterable[str]) -> Iterator[Path]:
    """Yield the backups of these files, which may have outlived them."""
    for pattern in _absolute(folders, patterns):
        endings = [os.path.basename(pattern) + ending for ending in _COPY_ENDINGS]
        for path in map(Path, filter(os.path.isfile, _glob(f"{pattern}?*"))):
            if any(fnmatch(path.name, ending) for ending in endings):
                yield path


def _absolute(folders: list[Path], patterns: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        top, _, rest = pattern.partition("/")
        tops = map(str, folders)
        if top.startswith("$"):
            top = os.environ.get(top[1:]) or _USUAL_VARIABLES.get(top[1:], "")
            tops, pattern = map(os.path.expanduser, filter(None, [top])), rest
        elif top == "~":
            tops, pattern = map(os.path.expanduser, [top]), rest
        elif not top:
            yield pattern
            continue
        for folder in dict.fromkeys(map(os.path.abspath, tops)):
            yield f"{glob.escape(folder)}/{pattern}".removesuffix("/")


def _glob(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, recursive=True, include_hidden=True))
