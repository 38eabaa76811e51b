"""Preview an erasure, carry it out, and check that it held."""

import os
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.sessions import Sessions
from mindpane_store.activity.search.search import Search
from mindpane_store.activity.sources.kept import KeptCopies
from mindpane_store.care.backups.archive import Manifest
from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.backups.snapshot import Snapshot
from mindpane_store.care.erasure import ours, subjects
from mindpane_store.care.erasure.git_history import look_in_git
from mindpane_store.care.erasure.order import Order, Orders
from mindpane_store.care.erasure.storage import scrub_snapshot
from mindpane_store.care.erasure.subjects import key_of
from mindpane_store.care.erasure.sweep import ErasureReport, Sweep
from mindpane_store.care.erasure.theirs import Theirs
from mindpane_store.care.leaks.places import Holder, SecretPlaces, Unread
from mindpane_store.care.leaks.scanner import Scanner
from mindpane_store.errors import LockTimeoutError, NotFoundError, StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.lease import Lease
from mindpane_store.files.locations import PROJECT_STATE
from mindpane_store.files.names import resolve_id
from mindpane_store.files.progress import Progress
from mindpane_store.files.trash import Trashed
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.memory.facts import Facts
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.state.sessions.recovery import recoverable

_MOST_PASSES = 4


class Reach(NamedTuple):
    """Where an erasure looks: our `folders`, by `key_of`, and other agents' files."""

    folders: dict[str, Folder]
    instructions: list[Path]
    agent_files: dict[Path, Holder]
    unread: Unread


def reach_of(workspace: Workspace, places: SecretPlaces, orders: list[Order]) -> Reach:
    """Find the places to look: one project for a session or file, and all of them for a text."""
    is_everywhere = Orders(orders).scrubber() is not None
    projects = [workspace.project_dir, *(Path(f.folder) for order in orders for f in order.files)]
    folders = {key_of(workspace, workspace.data_folder): workspace.data_folder}
    for project in projects + (places.projects() if is_everywhere else []):
        if project.is_absolute() and os.path.isdir(project / PROJECT_STATE):
            folder = workspace.in_project(str(project)).project_folder
            folders.setdefault(key_of(workspace, folder), folder)
    unread = Unread()
    is_theirs = is_everywhere or Orders(orders).logs
    agent_files = places.agent_files(places.projects(), unread) if is_theirs else {}
    if not is_everywhere:
        return Reach(folders, [], agent_files, unread)
    ours = tuple(f"{os.path.realpath(folder.root)}/" for folder in folders.values())
    files = dict.fromkeys(file.target for file in places.instructions())
    instructions = [Path(path) for path in files if not path.startswith(ours)]
    theirs = {p: holder for p, holder in agent_files.items() if not str(p).startswith(ours)}
    return Reach(folders | {"": workspace.state_folder}, instructions, theirs, unread)


@dataclass
class ErasurePlan:
    """A previewed erasure, together with any that an earlier run left unfinished."""

    orders: list[Order]
    reach: Reach
    report: ErasureReport = field(default_factory=ErasureReport)
    clean: dict[object, object] = field(default_factory=dict)


@dataclass
class Eraser:
    """Erase for good: an `of_` method makes an order, `plan` previews it, `erase` runs it."""

    workspace: Workspace
    catalog: Catalog
    sessions: Sessions
    facts: Facts
    backups: Backups
    search: Search
    secrets: Scanner

    def of_text(self, text: str) -> Order:
        return subjects.of_text(text)

    def of_finding(self, prefix: str) -> Order:
        def order() -> Order:
            name, secret = self.secrets.secret_of(prefix)
            return subjects.of_text(secret, f"finding {name}")

        return self._new_or_earlier(order, "finding", prefix)

    def of_fact(self, prefix: str) -> Order:
        return self._earlier("fact", prefix) or subjects.of_fact(self.facts, prefix)

    def of_formed(self, session_id: str) -> Order:
        return subjects.of_formed(self.facts, session_id)

    def of_session(self, prefix: str) -> Order:
        """Make the order that erases a session, even one that is only in history."""

        def order() -> Order:
            try:
                name = self.sessions.resolve(prefix)
            except NotFoundError:
                gone = recoverable(self.sessions.places, prefix)
                name = resolve_id(prefix, gone, "session", "sessions list")
            return subjects.of_session(self.workspace, self.catalog, self.facts, name)

        return self._new_or_earlier(order, "session", prefix)

    def unfinished(self) -> list[Order]:
        return [order for order in self._on_record() if not order.is_done]

    def plan(
        self, order: Order | None, *, with_sources: bool = False, progress: Progress | None = None
    ) -> ErasurePlan:
        """Preview an order without changing anything. A text that is too common is refused."""
        plan = self._unchecked_plan(order and replace(order, with_sources=with_sources))
        if plan.orders:
            plan.report = self._pass(plan, Sweep(plan.clean, progress, changes=False))
            self._finish(plan, Sweep(plan.clean, changes=False, report=plan.report))
        if order:
            subjects.refuse_if_common(order, plan.report)
        return plan

    def erase(self, plan: ErasurePlan, progress: Progress | None = None) -> ErasureReport:
        """Carry out a plan, with no undo.

        Passes repeat until one finds nothing, as others may write.
        """
        report = ErasureReport()
        if not plan.orders:
            return report
        with self._alone():
            self._record([replace(order, is_done=False) for order in plan.orders])
            self._forget([name for order in plan.orders for name in order.facts])
            for _ in range(_MOST_PASSES):
                last = self._pass(plan, Sweep(plan.clean, progress, changes=True))
                report.erased |= last.erased
                report.links |= last.links
                if not last.erased:
                    break
            else:
                again = "another program keeps writing it here. Stop that, and erase again."
                last.unreached |= dict.fromkeys(last.erased, again)
            report.unreached = last.unreached | report.links
            self._finish(plan, Sweep(plan.clean, changes=True, report=report))
            # Once a purged file has left every backup, its order need not stay on record.
            over = [
                o.id for o in plan.orders if o.subject == subjects.TRASH and not report.unreached
            ]
            self._record([replace(order, is_done=True) for order in plan.orders], over)
        return report

    def purge(self, entries: list[Trashed]) -> ErasureReport:
        order = subjects.of_trashed(self.workspace, entries) if entries else None
        return self.erase(self._unchecked_plan(order))

    def scrub_restored(self, snapshot: Snapshot, manifest: Manifest) -> None:
        """Take out of a backup, as it is read, what has been erased since it was made."""
        erased, made = self.workspace.erased, manifest.created_at.timestamp()
        records = [r for r in erased.all() if made <= r["time"]]
        if any("sealed" in record for record in records) and (problem := erased.missing_key()):
            self.workspace.warn(
                StoreError(f"the backup may bring back erased text: {problem.cause}", problem.fix)
            )
        orders = Orders([*map(Order.from_record, records)])
        if orders.orders and (left := scrub_snapshot(orders, snapshot, manifest).left):
            self.workspace.warn(StoreError(f"the backup may bring back erased text: {left.cause}"))

    def _pass(self, plan: ErasurePlan, sweep: Sweep) -> ErasureReport:
        """Scrub every place once.

        Other agents' files come first, since ours are copied from them.
        """
        workspace, orders, reach = self.workspace, Orders(plan.orders), plan.reach
        for may_change in (True, False):
            some = Orders([order for order in plan.orders if order.with_sources == may_change])
            if some.scrubber() or some.logs:
                theirs = Theirs(workspace, sweep.apart(may_change), some, may_change=may_change)
                for origin in self._origins():
                    if not isinstance(source := origin.source, KeptCopies | NoteFiles):
                        theirs.scrub_source(origin, source)
                theirs.scrub_files(reach.instructions, "instructions")
                theirs.scrub_agent_files(reach.agent_files)
        for path, problem in reach.unread.items():
            sweep.miss(path, problem)
        for key, folder in reach.folders.items():
            if sweep.changes and folder.is_interrupted():
                folder.finish_interrupted()
            ours.scrub_folder(sweep, orders, key, folder)
        projects = [folder.root.parent for folder in reach.folders.values()]
        ours.scrub_backups(sweep, orders, self.backups, workspace.data_folder, projects)
        return sweep.report

    def _origins(self) -> list[Origin]:
        """Return the sources, and the agents that could be: a text must not outlive it there."""
        sources = self.secrets.places.sources
        others = (Origin.of(source.kind, sources.open(source)) for source in sources.detected())
        return [*self.catalog.sources(), *others]

    def _finish(self, plan: ErasurePlan, sweep: Sweep) -> None:
        orders = Orders(plan.orders)
        for key, folder in plan.reach.folders.items():
            look_in_git(sweep, orders, key, folder.root)
        for path in (*plan.reach.instructions, *plan.reach.agent_files):
            if path in sweep.report.erased or path in sweep.report.unreached:
                look_in_git(sweep, orders, "", path)
        if any(order.subject != subjects.TRASH for order in plan.orders):
            ours.scrub_cache(sweep, self.catalog.database)
        elif sweep.changes:
            self.search.purge()

    def _unchecked_plan(self, order: Order | None) -> ErasurePlan:
        orders = [other for other in self.unfinished() if not order or other.id != order.id]
        orders += [order] if order else []
        return ErasurePlan(orders, reach_of(self.workspace, self.secrets.places, orders))

    def _forget(self, names: list[str]) -> None:
        """Forget these facts. It must precede the scrub, since a fact is found by its words."""
        for fact in reversed(self.facts.all() if names else []):
            if fact.id in names and fact.state != "forgotten":
                with suppress(NotFoundError):  # Forgetting an earlier fact removed this one too.
                    self.facts.forget(fact.id)

    def _new_or_earlier(self, new: Callable[[], Order], what: str, prefix: str) -> Order:
        """Make a new order, or reuse the recorded one if its subject is already partly erased."""
        try:
            return new()
        except NotFoundError:
            if earlier := self._earlier(what, prefix):
                return earlier
            raise

    def _earlier(self, what: str, prefix: str) -> Order | None:
        fitting = [o for o in self._on_record() if o.subject.startswith(f"{what} {prefix}")]
        is_one = prefix and len({order.subject for order in fitting}) == 1
        return fitting[-1] if is_one else None

    def _on_record(self) -> list[Order]:
        return [Order.from_record(r) for r in self.workspace.erased.all() if "sealed" not in r]

    def _record(self, orders: list[Order], dropped: Collection[str] = ()) -> None:
        with self.workspace.data_folder.lock():
            self.workspace.erased.save([order.as_record() for order in orders], dropped)

    def _alone(self) -> AbstractContextManager[None]:
        data = self.workspace.data_folder
        lease = Lease(self.workspace.state_folder.internal / "erase.lock")
        with data.lock():
            pass  # Taking the lock refuses a folder of a newer format.
        refusal = LockTimeoutError("another erasure is under way", "Wait for it.", data.root)
        return lease.holding(data.lock_timeout, refusal)
