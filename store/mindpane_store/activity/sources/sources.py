"""Add, share, keep and remove sources. A source is not read until it is added."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.labels import Labels
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.scope import Scope
from mindpane_store.activity.sources import kept
from mindpane_store.activity.sources.grants import Grants, Source
from mindpane_store.activity.sources.keeper import Keeper
from mindpane_store.activity.sources.sharing import redacted_session, redacted_title
from mindpane_store.agents.registry import kinds, require_sessions, source_type
from mindpane_store.errors import InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import names_in
from mindpane_store.files.locations import StrPath, absolute
from mindpane_store.files.names import checked_name, resolve_id
from mindpane_store.files.progress import Progress
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary

if TYPE_CHECKING:
    from mindpane_store.activity.catalog.sessions import Sessions
    from mindpane_store.activity.sources.gaps import Gaps
    from mindpane_store.activity.sources.resume import Command
    from mindpane_store.model.sessions.session import Session

SourceList = list[Source]
Summaries = list[SessionSummary]
Origins = list[Origin]
Folders = list[Path]
Logs = list[LogSource]


class Status(NamedTuple):
    """A source's counts and problems. `kept_only` counts sessions that only a copy preserves."""

    source: Source
    sessions: int
    kept_only: int
    damaged: int
    unknown_records: int
    problems: list[str]

    def as_json(self) -> dict[str, Any]:
        counts = self._asdict()
        del counts["source"]
        return self.source.as_json() | counts


class Sources:
    def __init__(
        self, workspace: Workspace, catalog: Catalog, sessions: Callable[[], Sessions]
    ) -> None:
        self._workspace, self._catalog, self._sessions = workspace, catalog, sessions
        self._grants = Grants(workspace.state_folder, workspace.data_dir)
        self.grants_path = self._grants.path
        self._opened: dict[tuple[str, Path], SessionSource] = {}
        checked = catalog.database.directory / "copies-checked"
        self._keeper = Keeper(workspace, self.list, self._logs, checked)
        catalog.tracker.on_scan = self._keeper.catch_up

    @property
    def gaps(self) -> Gaps:
        from mindpane_store.activity.sources.gaps import Gaps

        return Gaps(self.list(), self.detected, self._catalog)

    def list(self) -> SourceList:
        return self._grants.read()

    def get(self, kind: str) -> Source:
        """Return the first added folder of this kind. Raise if there is none."""
        source_type(kind)
        if source := next((source for source in self.list() if source.kind == kind), None):
            return source
        raise NotFoundError(f"{kind} is not a source", f"Run `mindpane sources add {kind}`.")

    def detected(self) -> SourceList:
        """Find folders with an agent's history that are not added yet. No log is opened."""
        added, project, found = self.list(), self._workspace.project_dir, []
        for kind in kinds():
            known = [os.path.realpath(source.path) for source in added if source.kind == kind]
            with suppress(StoreError):  # A package that does not load is reported if it is added.
                found += [
                    Source(kind, folder)
                    for folder in require_sessions(kind).used_session_folders(project)
                    if not self._is_own(folder)
                    and not any(map(folder.resolve().is_relative_to, known))
                ]
        return found

    def count_logs(self, source: Source) -> int:
        """Count a source's logs by their names alone, so that it need not be added first."""
        found = source.reader(source.path, lambda problem: None)
        with suppress(StoreError, OSError):
            return len(found.changes({})) if isinstance(found, LogSource) else 0
        return 0

    def add(self, kind: str, path: StrPath | None = None, *, keep: bool = True) -> Source:
        """Add a folder, or each usual one that is in use. A new one ends the kind's sharing.

        `keep=False` declines the copies that are made for an agent that deletes its logs.
        """
        declined = {} if keep else {"keepCopies": False}
        agent, project = require_sessions(kind), self._workspace.project_dir
        used = [absolute(path)] if path else agent.used_session_folders(project)
        if not (folders := used or [*filter(None, [agent.usual_session_folder()])]):
            fix = f"Name it, as in `mindpane sources add {kind} PATH`."
            raise InvalidValueError(f"{agent.title} has no usual folder here", fix)
        for folder in folders:
            self._check(kind, folder)
            before = self._folders(kind)
            if os.path.realpath(folder) not in map(os.path.realpath, before):
                self._grants.set_folders(kind, [*before, folder], shared=False, **declined)
            elif declined:
                self._grants.write(kind, declined)
        return self.get(kind)._replace(path=folders[0])

    def add_all(self, *, keep: bool = True) -> SourceList:
        """Add whatever is detected. A folder that cannot be added is reported."""
        added = []
        for source in self.detected():
            with self._workspace.warn_on_failure():
                added.append(self.add(source.kind, source.path, keep=keep))
        return added

    def remove(self, kind: str, path: StrPath | None = None) -> None:
        """Remove one folder of a kind, or all, and clear the cache. Logs and kept copies stay.

        If the kind has other folders, the copies of logs that this one still has are deleted,
        or its sessions would stay listed.
        """
        from mindpane_store.activity.sources import copying

        folders = self._folders(self.get(kind).kind)
        if path and absolute(path) not in folders:
            fix = "See `mindpane sources list`."
            raise NotFoundError(f"this is not a folder of {kind}", fix, absolute(path))
        if others := [folder for folder in folders if path and folder != absolute(path)]:
            leaving = [live for live in self._logs(kind) if live.folder not in others]
            self._grants.set_folders(kind, others)
            copying.drop_spares(self.copies_dir(kind), leaving)
        else:
            self._grants.write(kind, None)
        self._catalog.database.clear()

    def share(self, kind: str, shared: bool = True, *, all_projects: bool = False) -> None:
        """Let models and API clients read its sessions of the project that they work in.

        `all_projects` gives them those of every project, and of none. Our own chats are always
        shared within their project, so for the kind "mindpane" only `all_projects` matters.
        """
        name = kind if kind == OWN_SOURCE else self.get(kind).kind
        self._grants.write(name, {"shared": shared, "allProjects": shared and all_projects})

    def unshared_kinds(self) -> Sequence[str]:
        """Return the kinds that are added or detected, and not shared."""
        return sorted({s.kind for s in (*self.list(), *self.detected()) if not s.shared})

    def add_and_share(self, chosen: Iterable[str]) -> None:
        for kind in chosen:
            if not self._folders(kind):
                self.add(kind)
            self.share(kind)

    def set_keep_copies(self, kind: str, keep: bool = True) -> None:
        """Turn the keeping of copies on or off for a kind. Turning it off deletes no copy."""
        source = self.get(kind)
        if keep and not source.can_keep_copies:
            cause = f"{source.agent.title} keeps its sessions in a database or another shared file"
            cause += ", of which no copy is made"
            raise InvalidValueError(cause, "Back up its folder instead.", source.path)
        self._grants.write(kind, {"keepCopies": keep})

    def keep_copies(self, progress: Progress | None = None) -> int:
        """Copy each new or changed log of the sources that ask for it. Returns how many."""
        return self._keeper.copy_everything(progress)

    def count_in_databases(self, kind: str) -> int:
        """Count the sessions of a kind that share a file, and so cannot be kept."""
        addresses = (address for live in self._logs(kind) for address in live.changes({}))
        return sum(not os.path.exists(address) for address in addresses)

    def size_of_copies(self, kind: str) -> int:
        found = map(disk.signature, self.copies_dir(kind).rglob("*.zst*"))
        return sum(signature[2] for signature in found if signature)

    def delete_copy(self, session: SessionSummary) -> int:
        """Delete the copies of a session and its subagents for good, and return how many."""
        from mindpane_store.activity.sources import copying

        logs = [row.path for row in self._with_subagents(session)]
        live = self._logs(session.source)
        if not (live and self.get(session.source).can_keep_copies):
            raise NotFoundError("no copy is made of this session")
        count = copying.delete(self._workspace, session.source, live[0], logs)
        self._catalog.tracker.start_over()  # No watcher follows the copies.
        return count

    def copies_dir(self, kind: str) -> Path:
        return kept.copies_dir(self._workspace.data_folder, kind)

    def open(self, source: Source) -> SessionSource:
        if source[:2] not in self._opened:
            self._opened[source[:2]] = source.reader(source.path, self._workspace.warn)
        return self._opened[source[:2]]

    def origins(self) -> Origins:
        """Open each added folder, followed by its kind's kept copies of logs that are gone."""
        origins = []
        for kind, sources in groupby(self.list(), lambda source: source.kind):
            try:
                for source in sources:
                    origins.append(Origin.of(kind, self.open(source)))
                    if not os.path.exists(source.path):
                        self._workspace.warn(_missing(source))
            except StoreError as problem:
                self._workspace.warn(problem)
                continue
            if os.path.isdir(copies := self.copies_dir(kind)) and (live := self._logs(kind)):
                origins.append(Origin.of(kind, kept.KeptCopies(copies, live)))
        return origins

    def directories(self) -> Iterator[str]:
        """Yield the directories to watch for changes to any source."""
        for origin in self.origins():
            if not isinstance(origin.source, kept.KeptCopies):
                with suppress(Exception):  # A scan of the catalogue reports it.
                    yield from origin.source.discover()

    def status(self, progress: Progress | None = None) -> Iterator[Status]:
        """Yield each added folder's counts, and any problems that stop it from being read."""
        if not self.list():
            return
        origins = self._catalog.ask(lambda _: self._catalog.tracker.origins, progress)
        for source in self.list():
            problems: list[Exception] = [] if os.path.exists(source.path) else [_missing(source)]
            copies = self.copies_dir(source.kind)
            folders = [source.path, *([copies] if source == self.get(source.kind) else [])]
            own = {
                n: o
                for n, o in origins.items()
                if o.kind == source.kind and o.source.folder in folders
            }
            try:
                known = self._catalog.tracker.recorded(Origin.of(source.kind, self.open(source)))
                source.reader(source.path, problems.append).changes(known)
            except Exception as error:
                problems.append(error)
            totals = Listing(self._catalog.database, own, [], Labels()).totals(
                source.kind, f"{copies}/"
            )
            yield Status(source, *totals, list(dict.fromkeys(map(str, problems))))

    def shared_kinds(self) -> set[str]:
        return {OWN_SOURCE, *(source.kind for source in self.list() if source.shared)}

    def scope(self, *, personal: bool = False) -> Scope:
        """Return what models and API clients may be given in this project, as it stands now.

        `personal` is for the user's own assistant, whose memory is the notes and chats that
        belong to no project.
        """
        project = ProjectFolders(self._workspace.project_dir)
        unplaced = [OWN_SOURCE] if personal else []
        return Scope(project, self.shared_kinds(), self._grants.all_projects(), unplaced)

    def shared_sessions(self, limit: int | None = None, offset: int = 0) -> Summaries:
        """List the sessions that models and API clients may see, with titles redacted."""
        rows = self._catalog.sessions(Filters(archived=False, scope=self.scope()), limit, offset)
        return [row._replace(title=redacted_title(row.title)) for row in rows]

    def shared_session(self, prefix: str) -> Session:
        """Return a shared session by id or prefix, redacted. An unshared one is not found."""
        checked_name(prefix, "a session id")
        scope = self.scope()

        def find(listing: Listing) -> tuple[str, Summaries]:
            ids = listing.ids(prefix, Filters(scope=scope))
            row = listing.find(found := resolve_id(prefix, ids, "session", "sessions list"))
            return found, listing.subagents(row, scope) if row else []

        session_id, runs = self._catalog.ask(find)
        session = self._sessions().get(session_id)
        if not scope.allows(session.source, session.project):  # Its file was replaced meanwhile.
            raise NotFoundError(f"there is no session {prefix!r}", "See `mindpane sessions list`.")
        shared = [run.id for run in runs if run.id in session.subagents]
        return redacted_session(session.model_copy(update={"subagents": shared}))

    def shared_chat_files(self) -> set[str]:
        """Return the paths of our own sessions that are in scope. No source is read."""
        filters = Filters(kinds=[OWN_SOURCE], scope=self.scope())
        rows = self._catalog.ask(lambda listing: listing.sessions(filters), kinds=[OWN_SOURCE])
        return {row.path for row in rows}

    def can_resume(self, session: SessionSummary) -> bool:
        try:
            source = self._holding(session)
            return bool(
                self.open(source).resume_at(session.id, session.path) or source.agent.resume
            )
        except StoreError:
            return False

    def resume_command(self, session: SessionSummary) -> Command:
        """Return the command that resumes a source's session in its own agent.

        If only a copy is left, its log and those of its subagents are first put back.
        """
        from mindpane_store.activity.sources import copying
        from mindpane_store.activity.sources.resume import command_for  # Slow to import.

        copies = self.copies_dir(session.source)
        if Path(session.path).is_relative_to(copies):
            folder = self._first_home(session)
            logs = {
                folder / Path(row.path).relative_to(copies).with_suffix(""): Path(row.path)
                for row in self._with_subagents(session)
                if Path(row.path).is_relative_to(copies)
            }
            session = session._replace(path=str(next(iter(logs))))
            self.resume_command(session)  # Write nothing for an agent that cannot start.
            copying.put_back(self._workspace, f"put back session {session.id}", logs)
        source = self._holding(session)
        return command_for(source, self.open(source), session)

    def _first_home(self, kept: SessionSummary) -> Path:
        """Return the added folder that still has most of the path to a kept session's log."""
        within = Path(kept.path).relative_to(self.copies_dir(kept.source)).parents
        folders = self._folders(self.get(kept.source).kind)
        return max(folders, key=lambda top: sum(os.path.isdir(top / step) for step in within))

    def _with_subagents(self, session: SessionSummary) -> Summaries:
        def family(listing: Listing) -> Summaries:
            rows = [session]
            for row in rows:
                rows += [run for run in listing.subagents(row) if run not in rows]
            return rows

        return self._catalog.ask(family)

    def _holding(self, session: SessionSummary) -> Source:
        source = self.get(session.source)
        within = filter(Path(session.path).is_relative_to, self._folders(source.kind))
        return source._replace(path=max(within, default=source.path))

    def _folders(self, kind: str) -> Folders:
        return [source.path for source in self.list() if source.kind == kind]

    def _logs(self, kind: str) -> Logs:
        opened = (self.open(source) for source in self.list() if source.kind == kind)
        return [live for live in opened if isinstance(live, LogSource)]

    def _check(self, kind: str, folder: Path) -> None:
        agent = source_type(kind)
        is_store = agent.may_be_a_file and os.path.isfile(folder)
        if not (is_store or os.path.isdir(folder) or os.path.isdir(self.copies_dir(kind))):
            fix = f"Name the folder where {agent.title} keeps its history."
            raise NotFoundError("there is no such folder", fix, folder)
        if self._is_own(folder):
            fix = "Its sessions are listed already."
            raise InvalidValueError("this is mindpane's own data folder", fix, folder)
        names_in(str(folder))  # Refuses a folder that cannot be read.

    def _is_own(self, folder: Path) -> bool:
        own = os.path.realpath(self._workspace.data_dir)
        return os.path.realpath(folder) in (own, f"{own}/sessions")


def _missing(source: Source) -> NotFoundError:
    fix = f"If it is gone for good, run `mindpane sources remove {source.kind}` with this path."
    return NotFoundError("the source's folder is missing", fix, source.path)
