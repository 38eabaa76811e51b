"""The facade: it builds the parts. Each is imported when it is first used."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mindpane_store import parts
from mindpane_store.errors import BrokenFileError, ConflictError, StoreError
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.workspace import Workspace

if TYPE_CHECKING:
    from mindpane_store.steering.rules.rules import Rules

Result = TypeVar("Result")


def _collection(name: str) -> cached_property[Any]:
    def opened(workspace: Workspace) -> Any:
        return parts.open_collection(workspace, name)

    return cached_property(opened)


class Store(Workspace):
    """All of mindpane's state. Opening a store touches no file, and threads may share one.

    `author` is credited in history. `on_warning` hears of problems that did not stop a call, such
    as a broken file whose last good value was used; by default they are logged.
    """

    def now(self) -> datetime:
        """Return the current time in the user's zone."""
        return datetime.now(self.profile.zone())

    def watcher(self, *more: parts.Area) -> parts.Watcher:
        layouts = {self.data_folder: parts.DATA_FOLDERS, self.project_folder: parts.PROJECT_FOLDERS}
        return parts.Watcher(layouts, more)

    def follow(self, stop: threading.Event) -> Iterator[set[parts.FileEvent]]:
        """Yield each batch of changes to our files, the sources and the agents' instructions.

        The first batch is empty. While this runs, lists and searches check only the files that were
        seen to change.
        """
        state = parts.Area(lambda: [str(self.state_folder.root)], parts.Kind.SESSIONS)
        sources = parts.Area(self.sources.directories, parts.Kind.SESSIONS, named_in=state)
        inventory, project = self.instructions.inventory, self.instructions.project
        find = partial(inventory.directories, project)
        theirs = parts.Area(find, parts.Kind.INSTRUCTIONS, named_in=state, wants=inventory.may_hold)
        watcher = self.watcher(state, sources, theirs)
        with self.catalog.tracker.following():
            yield set()
            for changes in watcher.changes(stop):
                self.catalog.tracker.notice(path for _, path in changes)
                if any(path == self.sources.grants_path for _, path in changes):
                    self.catalog.tracker.start_over()  # A new source was not watched till now.
                yield changes

    @cached_property
    def catalog(self) -> parts.Catalog:
        return parts.Catalog(self, lambda: self.sources.origins(), lambda: self.pins)

    @cached_property
    def sessions(self) -> parts.Sessions:
        return parts.Sessions(
            self,
            self.catalog,
            lambda: self.pins,
            lambda: [run.session for run in self.running.sessions()],
        )

    @cached_property
    def running(self) -> parts.Running:
        return parts.Running(self.catalog, self.sources.list)

    @property
    def memory(self) -> parts.ProjectMemory:
        return parts.ProjectMemory(self.project_folder, self.now)

    @property
    def context(self) -> parts.TextFile:
        return parts.StandingInstructions(self.project_folder)

    @property
    def soul(self) -> parts.TextFile:
        return parts.TextFile(self.data_folder, existing_spelling(self.data_dir, "SOUL.md"))

    @cached_property
    def notes(self) -> parts.Notes:
        return parts.Notes(self.data_folder, self.now)

    @cached_property
    def facts(self) -> parts.Facts:
        files = parts.FactFiles(self.data_folder, self.notes, self.profile)
        return parts.Facts(self.data_folder, files, self.proactive)

    @cached_property
    def inbox(self) -> parts.Inbox:
        return parts.Inbox(self, self.facts, self.storage, self.now)

    @cached_property
    def profile(self) -> parts.ProfileFile:
        return parts.ProfileFile(self)

    @cached_property
    def proactive(self) -> parts.ProactiveFile:
        return parts.ProactiveFile(self, self.profile.zone)

    @cached_property
    def mcp(self) -> parts.McpServers:
        return parts.McpServers(self.data_folder, partial(parts.read_origin, self))

    @cached_property
    def mcp_import(self) -> parts.McpImport:
        return parts.McpImport(self, self.mcp)

    @cached_property
    def agent_servers(self) -> parts.AgentServers:
        return parts.AgentServers(self, self.mcp)

    @cached_property
    def connections(self) -> parts.Connections:
        return parts.Connections(self, self.agent_servers)

    def lock_of(self, path: Path) -> Path | None:
        return parts.lock_of(path, self.project_dir)

    def require_idle(self, folders: Sequence[str]) -> None:
        for folder in folders:
            for process in self.running.in_folder(folder):
                title = agent.title if (agent := parts.find(process.kind)) else process.kind
                cause = f"{title} is running there (process {process.pid})"
                raise ConflictError(cause, "Quit it, and try again.", Path(folder))

    def brief(self, budget: int = 2000, kind: str | None = None) -> str:
        """Return the brief that an agent is given at the start of a session."""

        def known() -> str:
            return f"{self.context.read()}\n{self.instructions.text_loaded(kind)}"

        scope = self.sources.scope()
        return parts.brief(self.catalog, scope, self.project_dir, self.memory.read(), known, budget)

    @cached_property
    def settings(self) -> parts.Settings:
        return parts.Settings(self)

    storage: cached_property[parts.Collection[parts.Entry]] = _collection("storage")
    kv: cached_property[parts.Collection[parts.Entry]] = _collection("kv")
    pins: cached_property[parts.Pins] = _collection("pinned")
    designs: cached_property[parts.Designs] = _collection("designs")
    project_settings: cached_property[parts.ProjectSettings] = _collection("project-settings")
    skill_states: cached_property[parts.Collection[parts.SkillState]] = _collection("skill-states")
    hook_states: cached_property[parts.Collection[parts.HookState]] = _collection("hook-states")
    mcp_states: cached_property[parts.Collection[parts.McpState]] = _collection("mcp-states")

    def _upgrade(self) -> None:
        parts.remove_stored_keys(self, self.backups)

    def collection(self, name: str) -> parts.Collection[Any]:
        """Return a collection by the name of its file, with or without `.json`."""
        found: parts.Collection[Any] = getattr(self, parts.attribute_for(name))
        return found

    def _collections(self) -> list[parts.Collection[Any]]:
        return [getattr(self, attribute) for attribute in parts.COLLECTIONS.values()]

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
    def state(self) -> parts.StateFiles:
        return parts.StateFiles(self)

    def tables(self) -> parts.Tables:
        return parts.Tables(self.data_folder, self._collections(), self.scheduler, self.state)

    @cached_property
    def archive(self) -> parts.Archive:
        return parts.Archive(self, self.catalog, self.settings, self.pins)

    @cached_property
    def search(self) -> parts.Search:
        return parts.Search(
            self.catalog, self.sources, str(self.project_dir), self.instructions.list_for_search
        )

    @property
    def usage(self) -> parts.UsageReport:
        return parts.UsageReport(self.catalog)

    @cached_property
    def sources(self) -> parts.Sources:
        return parts.Sources(self, self.catalog, lambda: self.sessions)

    @cached_property
    def history(self) -> parts.History:
        return parts.History(self, self.trash, lambda path: self.audit.adopt(path))

    @cached_property
    def trash(self) -> parts.TrashCan:
        return parts.TrashCan(
            self, parts.preview_trashed, lambda entry: self.eraser.purge([entry]).unreached
        )

    @cached_property
    def secrets(self) -> parts.Scanner:
        places = parts.SecretPlaces(self, self.instructions, self.sources, self.backups)
        return parts.Scanner(self, self.catalog, places)

    @cached_property
    def eraser(self) -> parts.Eraser:
        others = self.catalog, self.sessions, self.facts, self.backups, self.search, self.secrets
        return parts.Eraser(self, *others)

    @cached_property
    def backups(self) -> parts.Backups:
        return parts.Backups(
            self, self.settings, self.now, lambda *read: self.eraser.scrub_restored(*read)
        )

    @cached_property
    def migrations(self) -> parts.Migrations[Store]:
        return parts.Migrations(self, self.backups)

    @cached_property
    def scheduler(self) -> parts.Scheduler:
        return parts.Scheduler(self, self.profile.zone)

    def health(self, progress: Progress = no_progress) -> list[parts.Finding]:
        """Return what is wrong with the files, without changing any."""
        quiet = Store(self.data_dir, self.project_dir, on_warning=lambda problem: None)
        findings = parts.examine(self, quiet.backups, quiet.secrets.places, progress)
        findings += parts.check_sources(quiet.sources.status())
        findings += parts.check_code_pages(quiet)
        stale = [*quiet.connections.stale(), *quiet.rules.guards.problems(quiet.extensions.cells)]
        return findings + [parts.Finding(p.path or self.data_dir, p.cause, p.fix) for p in stale]

    @cached_property
    def projects(self) -> parts.KnownProjects:
        return parts.KnownProjects(self.data_folder)

    @cached_property
    def instructions(self) -> parts.Instructions:
        return parts.Instructions(self, self.catalog, self.projects)

    @cached_property
    def extensions(self) -> parts.Extensions:
        return parts.Extensions(self, self.instructions, self.catalog)

    def account(
        self, kind: str, folder: str | Path | None = None, *, with_history: bool = True
    ) -> parts.Account:
        """Return all that an agent is sent when it starts in `folder`; by default, the project."""
        loading = self.instructions.loaded(kind, folder)
        return parts.account_of(
            self.extensions, self.agent_servers, loading, with_history=with_history
        )

    @cached_property
    def audit(self) -> parts.Audit:
        return parts.Audit(self, self.instructions, self.catalog)

    @cached_property
    def rules(self) -> Rules:
        # Not in `parts`, whose loader would put it in the place of the public class of this name.
        from mindpane_store.steering.rules.rules import Rules

        return Rules(self, self.instructions, self.catalog)

    @cached_property
    def linter(self) -> parts.Linter:
        return parts.Linter(self, self.instructions)

    @property
    def authorship(self) -> parts.Authorship:
        return parts.Authorship(self.catalog, self.project_dir)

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
