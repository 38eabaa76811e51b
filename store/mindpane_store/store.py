"""The facade: it builds the parts. Each is imported when it is first used."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mindpane_store.errors import BrokenFileError, ConflictError, StoreError
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.progress import no_progress
from mindpane_store.files.workspace import Workspace

if TYPE_CHECKING:
    from mindpane_store.activity.authorship.authorship import Authorship
    from mindpane_store.activity.catalog.archive import Archive
    from mindpane_store.activity.catalog.catalog import Catalog
    from mindpane_store.activity.catalog.sessions import Sessions
    from mindpane_store.activity.running.running import Running
    from mindpane_store.activity.search.search import Search
    from mindpane_store.activity.sources.sources import Sources
    from mindpane_store.activity.usage.report import UsageReport
    from mindpane_store.care.backups.backups import Backups
    from mindpane_store.care.doctor.finding import Finding
    from mindpane_store.care.erasure.eraser import Eraser
    from mindpane_store.care.leaks.scanner import Scanner
    from mindpane_store.care.migrations.migrations import Migrations
    from mindpane_store.files.history.history import History
    from mindpane_store.files.history.trash import TrashCan
    from mindpane_store.files.kinds import FileEvent
    from mindpane_store.files.progress import Progress
    from mindpane_store.files.text_file import TextFile
    from mindpane_store.files.watcher import Area, Watcher
    from mindpane_store.state.collections.collection import Collection
    from mindpane_store.state.collections.designs import Designs
    from mindpane_store.state.collections.entry import Entry, HookState, McpState, SkillState
    from mindpane_store.state.collections.pins import Pins
    from mindpane_store.state.collections.project_settings import ProjectSettings
    from mindpane_store.state.config.projects import KnownProjects
    from mindpane_store.state.config.settings import Settings
    from mindpane_store.state.external.files import StateFiles
    from mindpane_store.state.mcp.servers import McpServers
    from mindpane_store.state.memory.facts import Facts
    from mindpane_store.state.memory.inbox import Inbox
    from mindpane_store.state.memory.notes import Notes
    from mindpane_store.state.memory.project import ProjectMemory
    from mindpane_store.state.proactive import ProactiveFile
    from mindpane_store.state.profile import ProfileFile
    from mindpane_store.state.schedule.scheduler import Scheduler
    from mindpane_store.state.tables.catalog import Tables
    from mindpane_store.steering.extensions.account import Account
    from mindpane_store.steering.extensions.extensions import Extensions
    from mindpane_store.steering.instructions.audit import Audit
    from mindpane_store.steering.instructions.instructions import Instructions
    from mindpane_store.steering.lint.linter import Linter
    from mindpane_store.steering.mcp.connections import Connections
    from mindpane_store.steering.mcp.importing import McpImport
    from mindpane_store.steering.mcp.servers import AgentServers
    from mindpane_store.steering.rules.rules import Rules

Result = TypeVar("Result")


def _collection(name: str) -> cached_property[Any]:
    def opened(workspace: Workspace) -> Any:
        from mindpane_store.state.collections.catalog import open_collection

        return open_collection(workspace, name)

    return cached_property(opened)


class Store(Workspace):
    """All of mindpane's state. Opening a store touches no file, and threads may share one.

    `author` is credited in history. `on_warning` hears of problems that did not stop a call, such
    as a broken file whose last good value was used; by default they are logged.
    """

    def now(self) -> datetime:
        """Return the current time in the user's zone."""
        return datetime.now(self.profile.zone())

    def watcher(self, *more: Area) -> Watcher:
        from mindpane_store.files.kinds import DATA_FOLDERS, PROJECT_FOLDERS
        from mindpane_store.files.watcher import Watcher

        layouts = {self.data_folder: DATA_FOLDERS, self.project_folder: PROJECT_FOLDERS}
        return Watcher(layouts, more)

    def follow(self, stop: threading.Event) -> Iterator[set[FileEvent]]:
        """Yield each batch of changes to our files, the sources and the agents' instructions.

        The first batch is empty. While this runs, lists and searches check only the files that were
        seen to change.
        """
        from mindpane_store.files.kinds import Kind
        from mindpane_store.files.watcher import Area

        state = Area(lambda: [str(self.state_folder.root)], Kind.SESSIONS)
        sources = Area(self.sources.directories, Kind.SESSIONS, named_in=state)
        inventory, project = self.instructions.inventory, self.instructions.project
        find = partial(inventory.directories, project)
        theirs = Area(find, Kind.INSTRUCTIONS, named_in=state, wants=inventory.may_hold)
        watcher = self.watcher(state, sources, theirs)
        with self.catalog.tracker.following():
            yield set()
            for changes in watcher.changes(stop):
                self.catalog.tracker.notice(path for _, path in changes)
                if any(path == self.sources.grants_path for _, path in changes):
                    self.catalog.tracker.start_over()  # A new source was not watched till now.
                yield changes

    @cached_property
    def catalog(self) -> Catalog:
        from mindpane_store.activity.catalog.catalog import Catalog

        return Catalog(self, lambda: self.sources.origins(), lambda: self.pins)

    @cached_property
    def sessions(self) -> Sessions:
        from mindpane_store.activity.catalog.sessions import Sessions

        return Sessions(
            self,
            self.catalog,
            lambda: self.pins,
            lambda: [run.session for run in self.running.sessions()],
        )

    @cached_property
    def running(self) -> Running:
        from mindpane_store.activity.running.running import Running

        return Running(self.catalog, self.sources.list)

    @property
    def memory(self) -> ProjectMemory:
        from mindpane_store.state.memory.project import ProjectMemory

        return ProjectMemory(self.project_folder, self.now)

    @property
    def context(self) -> TextFile:
        from mindpane_store.state.memory.project import StandingInstructions

        return StandingInstructions(self.project_folder)

    @property
    def soul(self) -> TextFile:
        from mindpane_store.files.text_file import TextFile

        return TextFile(self.data_folder, existing_spelling(self.data_dir, "SOUL.md"))

    @cached_property
    def notes(self) -> Notes:
        from mindpane_store.state.memory.notes import Notes

        return Notes(self.data_folder, self.now)

    @cached_property
    def facts(self) -> Facts:
        from mindpane_store.state.memory.fact_files import FactFiles
        from mindpane_store.state.memory.facts import Facts

        files = FactFiles(self.data_folder, self.notes, self.profile)
        return Facts(self.data_folder, files, self.proactive)

    @cached_property
    def inbox(self) -> Inbox:
        from mindpane_store.state.memory.inbox import Inbox

        return Inbox(self, self.facts, self.storage, self.now)

    @cached_property
    def profile(self) -> ProfileFile:
        from mindpane_store.state.profile import ProfileFile

        return ProfileFile(self)

    @cached_property
    def proactive(self) -> ProactiveFile:
        from mindpane_store.state.proactive import ProactiveFile

        return ProactiveFile(self, self.profile.zone)

    @cached_property
    def mcp(self) -> McpServers:
        from mindpane_store.state.mcp.servers import McpServers
        from mindpane_store.steering.mcp.origins import read_origin

        return McpServers(self.data_folder, partial(read_origin, self))

    @cached_property
    def mcp_import(self) -> McpImport:
        from mindpane_store.steering.mcp.importing import McpImport

        return McpImport(self, self.mcp)

    @cached_property
    def agent_servers(self) -> AgentServers:
        from mindpane_store.steering.mcp.servers import AgentServers

        return AgentServers(self, self.mcp)

    @cached_property
    def connections(self) -> Connections:
        from mindpane_store.steering.mcp.connections import Connections

        return Connections(self, self.agent_servers)

    def lock_of(self, path: Path) -> Path | None:
        from mindpane_store.agents.registry import lock_of

        return lock_of(path, self.project_dir)

    def require_idle(self, folders: Sequence[str]) -> None:
        from mindpane_store.agents.registry import find

        for folder in folders:
            for process in self.running.in_folder(folder):
                title = agent.title if (agent := find(process.kind)) else process.kind
                cause = f"{title} is running there (process {process.pid})"
                raise ConflictError(cause, "Quit it, and try again.", Path(folder))

    def brief(self, budget: int = 2000, kind: str | None = None) -> str:
        """Return the brief that an agent is given at the start of a session."""

        from mindpane_store.activity.sources.brief import brief

        def known() -> str:
            return f"{self.context.read()}\n{self.instructions.text_loaded(kind)}"

        scope = self.sources.scope()
        return brief(self.catalog, scope, self.project_dir, self.memory.read(), known, budget)

    @cached_property
    def settings(self) -> Settings:
        from mindpane_store.state.config.settings import Settings

        return Settings(self)

    storage: cached_property[Collection[Entry]] = _collection("storage")
    kv: cached_property[Collection[Entry]] = _collection("kv")
    pins: cached_property[Pins] = _collection("pinned")
    designs: cached_property[Designs] = _collection("designs")
    project_settings: cached_property[ProjectSettings] = _collection("project-settings")
    skill_states: cached_property[Collection[SkillState]] = _collection("skill-states")
    hook_states: cached_property[Collection[HookState]] = _collection("hook-states")
    mcp_states: cached_property[Collection[McpState]] = _collection("mcp-states")

    def _upgrade(self) -> None:
        from mindpane_store.care.migrations.upgrade import remove_stored_keys

        remove_stored_keys(self, self.backups)

    def collection(self, name: str) -> Collection[Any]:
        """Return a collection by the name of its file, with or without `.json`."""
        from mindpane_store.state.collections.catalog import attribute_for

        found: Collection[Any] = getattr(self, attribute_for(name))
        return found

    def _collections(self) -> list[Collection[Any]]:
        from mindpane_store.state.collections.catalog import COLLECTIONS

        return [getattr(self, attribute) for attribute in COLLECTIONS.values()]

    def sweep(self) -> int:
        """Remove expired entries from every collection, and return how many."""
        removed = 0
        for collection in self._collections():
            try:
                removed += collection.sweep()
            except BrokenFileError:
                continue  # Readers of the file report this. A sweep would repeat it every minute.
            except StoreError as problem:
                self.warn(problem)
        return removed

    @cached_property
    def state(self) -> StateFiles:
        from mindpane_store.state.external.files import StateFiles

        return StateFiles(self)

    def tables(self) -> Tables:
        from mindpane_store.state.tables.catalog import Tables

        return Tables(self.data_folder, self._collections(), self.scheduler, self.state)

    @cached_property
    def archive(self) -> Archive:
        from mindpane_store.activity.catalog.archive import Archive

        return Archive(self, self.catalog, self.settings, self.pins)

    @cached_property
    def search(self) -> Search:
        from mindpane_store.activity.search.search import Search

        return Search(
            self.catalog, self.sources, str(self.project_dir), self.instructions.list_for_search
        )

    @property
    def usage(self) -> UsageReport:
        from mindpane_store.activity.usage.report import UsageReport

        return UsageReport(self.catalog)

    @cached_property
    def sources(self) -> Sources:
        from mindpane_store.activity.sources.sources import Sources

        return Sources(self, self.catalog, lambda: self.sessions)

    @cached_property
    def history(self) -> History:
        from mindpane_store.files.history.history import History

        return History(self, self.trash, lambda path: self.audit.adopt(path))

    @cached_property
    def trash(self) -> TrashCan:
        from mindpane_store.files.history.trash import TrashCan
        from mindpane_store.state.sessions.recovery import preview_trashed

        return TrashCan(self, preview_trashed, lambda entry: self.eraser.purge([entry]).unreached)

    @cached_property
    def secrets(self) -> Scanner:
        from mindpane_store.care.leaks.places import SecretPlaces
        from mindpane_store.care.leaks.scanner import Scanner

        places = SecretPlaces(self, self.instructions, self.sources, self.backups)
        return Scanner(self, self.catalog, places)

    @cached_property
    def eraser(self) -> Eraser:
        from mindpane_store.care.erasure.eraser import Eraser

        parts = self.catalog, self.sessions, self.facts, self.backups, self.search, self.secrets
        return Eraser(self, *parts)

    @cached_property
    def backups(self) -> Backups:
        from mindpane_store.care.backups.backups import Backups

        return Backups(
            self, self.settings, self.now, lambda *read: self.eraser.scrub_restored(*read)
        )

    @cached_property
    def migrations(self) -> Migrations[Store]:
        from mindpane_store.care.migrations.migrations import Migrations

        return Migrations(self, self.backups)

    @cached_property
    def scheduler(self) -> Scheduler:
        from mindpane_store.state.schedule.scheduler import Scheduler

        return Scheduler(self, self.profile.zone)

    def health(self, progress: Progress = no_progress) -> list[Finding]:
        """Return what is wrong with the files, without changing any."""
        from mindpane_store.care.doctor.checks import check_sources, examine
        from mindpane_store.care.doctor.code_pages import check_code_pages
        from mindpane_store.care.doctor.finding import Finding

        quiet = Store(self.data_dir, self.project_dir, on_warning=lambda problem: None)
        findings = examine(self, quiet.backups, quiet.secrets.places, progress)
        findings += check_sources(quiet.sources.status())
        findings += check_code_pages(quiet)
        stale = [*quiet.connections.stale(), *quiet.rules.guards.problems(quiet.extensions.cells)]
        return findings + [Finding(p.path or self.data_dir, p.cause, p.fix) for p in stale]

    @cached_property
    def projects(self) -> KnownProjects:
        from mindpane_store.state.config.projects import KnownProjects

        return KnownProjects(self.data_folder)

    @cached_property
    def instructions(self) -> Instructions:
        from mindpane_store.steering.instructions.instructions import Instructions

        return Instructions(self, self.catalog, self.projects)

    @cached_property
    def extensions(self) -> Extensions:
        from mindpane_store.steering.extensions.extensions import Extensions

        return Extensions(self, self.instructions, self.catalog)

    def account(
        self, kind: str, folder: str | Path | None = None, *, with_history: bool = True
    ) -> Account:
        """Return all that an agent is sent when it starts in `folder`; by default, the project."""
        from mindpane_store.steering.extensions.account import account_of

        loading = self.instructions.loaded(kind, folder)
        return account_of(self.extensions, self.agent_servers, loading, with_history=with_history)

    @cached_property
    def audit(self) -> Audit:
        from mindpane_store.steering.instructions.audit import Audit

        return Audit(self, self.instructions, self.catalog)

    @cached_property
    def rules(self) -> Rules:
        from mindpane_store.steering.rules.rules import Rules

        return Rules(self, self.instructions, self.catalog)

    @cached_property
    def linter(self) -> Linter:
        from mindpane_store.steering.lint.linter import Linter

        return Linter(self, self.instructions)

    @property
    def authorship(self) -> Authorship:
        from mindpane_store.activity.authorship.authorship import Authorship

        return Authorship(self.catalog, self.project_dir)

    def remember_project(self) -> None:
        self.projects.add(self.project_dir)

    def in_each_project(self, work: Callable[[Store], Result]) -> list[Result]:
        """Run `work` in every known project.

        A failure is raised only after all the others have run.
        """
        results, failures = [], []
        for project in self.projects.list() or [self.data_dir]:
            try:
                results.append(work(self.in_project(str(project))))
            except StoreError as failure:
                failures.append(failure)
        if failures:
            raise failures[0]
        return results
