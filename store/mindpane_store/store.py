"""The entry point: one data folder and one project."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindpane_store import locations
from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.authors import LIBRARY
from mindpane_store.files.folder import Folder
from mindpane_store.locations import StrPath
from mindpane_store.names import existing_spelling

# Each part is imported when it is first used, so that a command pays only for what it needs.
if TYPE_CHECKING:
    from mindpane_store.approvals import Approvals
    from mindpane_store.backups.backups import Backups
    from mindpane_store.collections.collection import Collection
    from mindpane_store.collections.designs import Designs
    from mindpane_store.collections.entry import Entry
    from mindpane_store.collections.pins import Pins
    from mindpane_store.collections.project_settings import ProjectSettings
    from mindpane_store.collections.settings import Settings
    from mindpane_store.collections.states import HookState, McpState, SkillState
    from mindpane_store.doctor.checks import Finding
    from mindpane_store.files.text_file import TextFile
    from mindpane_store.files.watcher import Watcher
    from mindpane_store.history.history import History
    from mindpane_store.history.trash import TrashCan
    from mindpane_store.mcp_servers import McpServers
    from mindpane_store.memory.notes import Notes
    from mindpane_store.memory.project import ProjectMemory
    from mindpane_store.migrations.migrations import Migrations
    from mindpane_store.proactive import ProactiveFile
    from mindpane_store.profile import ProfileFile
    from mindpane_store.scheduler import Scheduler
    from mindpane_store.search.search import Search
    from mindpane_store.sessions.archive import Archive
    from mindpane_store.sessions.sessions import Sessions
    from mindpane_store.sources.sources import Sources
    from mindpane_store.state_files.files import StateFiles

_PLANS = ("interrupted.json", "interrupted-back.json")


def _log_warning(problem: StoreError) -> None:
    import logging

    logging.getLogger("mindpane_store").warning("%s", problem)


def _finish_interrupted(folder: Folder) -> None:
    """A killed restore or migration is completed before any other write."""
    if any((folder.internal / plan).exists() for plan in _PLANS):
        from mindpane_store.files.transaction import finish_interrupted

        finish_interrupted(folder)


class Store:
    """Opening a store touches no file. It is safe to share between threads.

    `author` is credited in history. `on_warning` hears of problems that did not stop a call,
    such as a broken file whose last good value was used; by default they are logged.
    """

    def __init__(
        self,
        data_dir: StrPath | None = None,
        project_dir: StrPath | None = None,
        *,
        author: str = LIBRARY,
        on_warning: Callable[[StoreError], None] = _log_warning,
    ) -> None:
        self.data_dir = locations.find_data_dir(data_dir)
        self.project_dir = locations.find_project_dir(project_dir)
        self.author, self.on_warning = author, on_warning
        self.is_polyclaw = locations.is_polyclaw_folder(self.data_dir)
        self.data_folder = Folder(self.data_dir, warn=self.warn, author=author)
        # Never the project's folder: a clone could supply a plan there.
        self.data_folder.on_lock = _finish_interrupted
        self.project_folder = Folder(
            self.project_dir / locations.PROJECT_STATE,
            warn=self.warn,
            author=author,
            private=False,
            guard=lambda path: self.approvals.check_links(self.project_dir, path),
        )

    def warn(self, problem: StoreError) -> None:
        self.on_warning(problem)

    def now(self) -> datetime:
        """The time in the user's zone."""
        return datetime.now(self.profile.zone())

    def folder_of(self, path: Path) -> Folder:
        for folder in (self.project_folder, self.data_folder):
            if path.is_relative_to(folder.root):
                return folder
        fix = f"Name a file in {self.data_dir} or {self.project_folder.root}."
        raise InvalidValueError("is not a state file", fix, path)

    def watcher(self) -> Watcher:
        from mindpane_store.files.watcher import Watcher
        from mindpane_store.kinds import DATA_FOLDERS, PROJECT_FOLDERS

        return Watcher({self.data_folder: DATA_FOLDERS, self.project_folder: PROJECT_FOLDERS})

    @cached_property
    def state_folder(self) -> Folder:
        return Folder(locations.user_state_dir(), warn=self.warn, author=self.author)

    @cached_property
    def approvals(self) -> Approvals:
        from mindpane_store.approvals import Approvals

        return Approvals(self.state_folder)

    @cached_property
    def sessions(self) -> Sessions:
        from mindpane_store.sessions.sessions import Sessions

        return Sessions(self)

    @property
    def memory(self) -> ProjectMemory:
        from mindpane_store.memory.project import ProjectMemory

        return ProjectMemory(self.project_folder, self.now)

    @property
    def context(self) -> TextFile:
        from mindpane_store.memory.project import StandingInstructions

        folder = self.project_folder
        return StandingInstructions(folder, existing_spelling(folder.root, "system-context.md"))

    @property
    def soul(self) -> TextFile:
        from mindpane_store.files.text_file import TextFile

        return TextFile(self.data_folder, existing_spelling(self.data_dir, "SOUL.md"))

    @cached_property
    def notes(self) -> Notes:
        from mindpane_store.memory.notes import Notes

        return Notes(self.data_folder, self.now)

    @cached_property
    def profile(self) -> ProfileFile:
        from mindpane_store.profile import ProfileFile

        return ProfileFile(self.data_folder, polyclaw=self.is_polyclaw)

    @cached_property
    def proactive(self) -> ProactiveFile:
        from mindpane_store.proactive import ProactiveFile

        return ProactiveFile(self.data_folder, polyclaw=self.is_polyclaw)

    @cached_property
    def mcp(self) -> McpServers:
        from mindpane_store.mcp_servers import McpServers

        return McpServers(self.data_folder)

    @cached_property
    def settings(self) -> Settings:
        from mindpane_store.collections.settings import Settings

        return Settings(self.data_folder, polyclaw=self.is_polyclaw)

    @cached_property
    def pins(self) -> Pins:
        from mindpane_store.collections.pins import Pins

        return Pins(self.data_folder)

    @cached_property
    def storage(self) -> Collection[Entry]:
        return self._plain_collection("storage")

    @cached_property
    def kv(self) -> Collection[Entry]:
        return self._plain_collection("kv")

    @cached_property
    def skill_states(self) -> Collection[SkillState]:
        return self._plain_collection("skill-states")

    @cached_property
    def hook_states(self) -> Collection[HookState]:
        return self._plain_collection("hook-states")

    @cached_property
    def mcp_states(self) -> Collection[McpState]:
        return self._plain_collection("mcp-states")

    def _plain_collection(self, name: str) -> Collection[Any]:
        from mindpane_store.collections.catalog import plain_collection

        return plain_collection(self.data_folder, name)

    @cached_property
    def designs(self) -> Designs:
        from mindpane_store.collections.designs import Designs

        return Designs(self.data_folder)

    @cached_property
    def project_settings(self) -> ProjectSettings:
        from mindpane_store.collections.project_settings import ProjectSettings

        return ProjectSettings(self.data_folder, self.project_dir)

    def collection(self, name: str) -> Collection[Any]:
        """A collection by the name of its file, with or without `.json`."""
        from mindpane_store.collections.catalog import named

        return named(self, name)

    def sweep(self) -> int:
        """Remove expired entries from every collection, and return how many."""
        from mindpane_store.collections.catalog import sweep

        return sweep(self)

    @cached_property
    def state(self) -> StateFiles:
        from mindpane_store.state_files.files import StateFiles

        return StateFiles(self.data_folder, polyclaw=self.is_polyclaw)

    @cached_property
    def archive(self) -> Archive:
        from mindpane_store.sessions.archive import Archive

        return Archive(self)

    @cached_property
    def search(self) -> Search:
        from mindpane_store.search.search import Search

        return Search(self)

    @cached_property
    def sources(self) -> Sources:
        from mindpane_store.sources.sources import Sources

        return Sources(self)

    @cached_property
    def history(self) -> History:
        from mindpane_store.history.history import History

        return History(self)

    @cached_property
    def trash(self) -> TrashCan:
        from mindpane_store.history.trash import TrashCan

        return TrashCan(self)

    @cached_property
    def backups(self) -> Backups:
        from mindpane_store.backups.backups import Backups

        return Backups(self)

    @cached_property
    def migrations(self) -> Migrations:
        from mindpane_store.migrations.migrations import Migrations

        return Migrations(self)

    @cached_property
    def scheduler(self) -> Scheduler:
        from mindpane_store.scheduler import Scheduler

        return Scheduler(self)

    def health(self) -> list[Finding]:
        """What is wrong with the files. It changes nothing."""
        from mindpane_store.doctor.checks import examine

        return examine(self)
