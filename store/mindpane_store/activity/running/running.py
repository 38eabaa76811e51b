"""Join the agents' running processes to their sessions in the catalogue."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.tables.charges import Charges
from mindpane_store.activity.running.processes import ProcessTable
from mindpane_store.activity.sources.grants import Source
from mindpane_store.agents.registry import agents
from mindpane_store.files.project_roots import real
from mindpane_store.model.agent import Agent, import_part
from mindpane_store.model.running import (
    IDLE,
    PERMISSION,
    STATES,
    UNKNOWN,
    WAITING,
    WORKING,
    Monitor,
    Status,
    approval_wait,
)
from mindpane_store.model.sessions.actions import Action
from mindpane_store.model.sessions.summary import SessionSummary
from mindpane_store.system import started_at, terminal_of

_INSTANT = "edit", "write", "delete"  # Once allowed, these end at once.
_LAST_REQUEST = """SELECT input + cache_read + cache_write + output FROM charges
    WHERE key = ? AND model = ? ORDER BY time DESC, place DESC LIMIT 1"""


class Run(NamedTuple):
    """A running session, whose row has its `state` and `waiting_for`."""

    session: SessionSummary
    status: Status


class AgentProcess(NamedTuple):
    """An agent's process. `session_id` is None if its session is not known."""

    kind: str
    pid: int
    folder: str
    session_id: str | None


class _LogEnd(NamedTuple):
    fingerprint: object
    state: str
    command_called_at: float  # 0 unless all calls without a result are commands or edits.


class Running:
    def __init__(self, catalog: Catalog, sources: Callable[[], list[Source]]) -> None:
        self._catalog, self._sources = catalog, sources
        self._table, self._lock = ProcessTable(), threading.Lock()
        self._monitors: dict[str, Monitor] = {}
        self._log_ends: dict[str, _LogEnd] = {}
        self._commands: dict[int, float] = {}  # When each process called an unanswered command.

    def sessions(self, seen: list[tuple[str, Status]] | None = None) -> list[Run]:
        """Return the running sessions of the added sources: waiting, then working, then idle.

        `seen` is an answer of `statuses`, to use instead of a new one.
        """
        statuses = self.statuses(self._sources()) if seen is None else seen
        return self._catalog.ask(lambda listing: self._runs(listing, statuses)) if statuses else []

    def in_folder(self, folder: Path | str) -> list[AgentProcess]:
        """Return the agents' processes that work in a folder or below it, added or not."""
        known = {run.status.pid: run.session.id for run in self.sessions()}
        homes = [(agent, agent.folder) for agent in agents() if agent.monitor]
        monitored = {agent.kind for agent, _ in homes}
        with self._lock:
            processes = self._table.by_kind()
            # An agent's daemon stays in the folder where it was started, and does no work there.
            found = [
                (kind, status)
                for kind, own in processes.items()
                for status in _unidentified(own)
                if kind not in monitored or _has_terminal(own, status.pid)
            ]
            found += self._statuses([*homes, *_folders(self._sources())], processes)
        inside = {
            (status.pid, status.folder): AgentProcess(
                kind, status.pid, status.folder, status.session_id or known.get(status.pid)
            )
            for kind, status in found
            if status.folder and real(status.folder).is_relative_to(real(folder))
        }
        return [*inside.values()]

    def statuses(self, sources: list[Source]) -> list[tuple[str, Status]]:
        """Return what the processes show, by kind. It reads no session, so it suits polling."""
        with self._lock:
            return self._statuses(_folders(sources), self._table.by_kind()) if sources else []

    def context_share(self, run: Run) -> float | None:
        """Return the share of the model's window that the last request filled, if that is known."""
        from mindpane_store.activity.usage.prices import context_window

        def used(listing: Listing) -> int:
            self._catalog.update(self._catalog.behind(Charges, keys=listing.keys([row.id])))
            return self._catalog.database.value(_LAST_REQUEST, listing.key(row.id), row.model) or 0

        row = run.session
        if not (tokens := self._catalog.ask(used)):
            return None
        window = run.status.context_window or context_window(row.model)
        return tokens / window if window and tokens <= window else None

    def _statuses(
        self, folders: list[tuple[Agent, Path]], processes: dict[str, list[psutil.Process]]
    ) -> list[tuple[str, Status]]:
        found: list[tuple[str, Status]] = []
        for agent, folder in folders:
            own = processes.get(agent.kind, [])
            if agent.monitor and agent.kind not in self._monitors:
                self._monitors[agent.kind] = import_part(agent.kind, agent.monitor)()
            if monitor := self._monitors.get(agent.kind):
                found += ((agent.kind, _with_title(s)) for s in monitor.statuses(folder, own))
            elif (
                agent.resume or agent.start
            ):  # An editor's process does not say which chat is open.
                found += ((agent.kind, self._with_wait(status)) for status in _unidentified(own))
        return [*dict.fromkeys(found)]

    def _runs(self, listing: Listing, statuses: list[tuple[str, Status]]) -> list[Run]:
        runs, places = [], [(kind, status.folder) for kind, status in statuses]
        for kind, status in statuses:
            if status.session_id:
                rows = [*filter(None, map(listing.find, listing.ids(status.session_id)))]
                rows = [row for row in rows if row.id.partition("~")[0] == status.session_id]
            else:
                rows = _written_by(listing, kind, status)
                # With two processes or two sessions in one folder, any pairing would be a guess.
                rows = rows if len(rows) == places.count((kind, status.folder)) == 1 else []
            if row := next((row for row in rows if row.source == kind), None):
                if not (status.session_id and status.state):
                    end = self._log_end(listing, row.id)
                    self._commands[status.pid] = end.command_called_at
                    status = Status(*status[:3], end.state, tmux_pane=status.tmux_pane)
                    status = self._with_wait(status)
                row = row._replace(state=status.state, waiting_for=status.waiting_for)
                if status.state == UNKNOWN:  # A row's state has three values, which are promised.
                    row = row._replace(state=WORKING, may_be_waiting=True)
                runs.append(Run(row, status))
        runs.sort(key=lambda run: (STATES.index(str(run.status.state)), -run.session.created_at))
        most_urgent = {run.session.id: run for run in reversed(runs)}
        return [r for r in runs if most_urgent[r.session.id] is r and r.session.parent is None]

    def _with_wait(self, status: Status) -> Status:
        with suppress(psutil.Error):
            if called := self._commands.get(status.pid):
                waiting_for, since = approval_wait(psutil.Process(status.pid), called)
                state = WAITING if waiting_for else WORKING
                return status._replace(state=state, waiting_for=waiting_for, since=since)
        return status

    def _log_end(self, listing: Listing, session_id: str) -> _LogEnd:
        """Read how a log ends: idle after a plain reply, and otherwise in a turn."""
        end = _LogEnd(listing.fingerprint(session_id), IDLE, 0)
        if (known := self._log_ends.get(session_id)) and known.fingerprint == end.fingerprint:
            return known
        transcript = listing.read(session_id)
        said = (m for m in (transcript.messages if transcript else ()) if m.role != "system")
        for last in deque(said, 1):
            if not last.is_cut and (last.role == "user" or last.tool_calls or not last.content):
                calls = [
                    c for c in last.tool_calls if not (c.result or c.failed) and c.exit_code is None
                ]
                actions = map(Action, calls)
                is_command = calls and all(
                    a.command or (a.kind in _INSTANT and a.paths) for a in actions
                )
                called = last.timestamp.timestamp() if is_command and last.timestamp else 0
                end = end._replace(state=WORKING, command_called_at=called)
        self._log_ends[session_id] = end
        return end


def _with_title(status: Status) -> Status:
    if status.state != UNKNOWN or not status.by_title:
        return status
    from mindpane_store.activity.running.terminal import Terminal

    if (state := status.by_title(Terminal.of(status).title())) == WAITING:
        return status._replace(state=state, waiting_for=PERMISSION)
    return status._replace(state=state, since=0)


def _folders(sources: list[Source]) -> list[tuple[Agent, Path]]:
    return [(source.agent, source.path) for source in sources]


def _unidentified(processes: list[psutil.Process]) -> Iterator[Status]:
    """Yield a status with no session for each process, but not for those that it started."""
    pids = {process.pid for process in processes}
    for process in processes:
        with suppress(psutil.Error):
            if process.ppid() not in pids:
                yield Status("", process.pid, process.cwd())


def _has_terminal(processes: list[psutil.Process], pid: int) -> bool:
    return any(terminal_of(process) for process in processes if process.pid == pid)


def _written_by(listing: Listing, kind: str, status: Status) -> list[SessionSummary]:
    """Return the sessions that a process names, or else those of its folder since its start."""
    with suppress(psutil.Error):
        process = psutil.Process(status.pid)
        since = listing.sessions(Filters(kinds=[kind], after=started_at(process)))
        here = [r for r in since if r.project and os.path.realpath(r.project) == status.folder]
        return here or [*filter(None, map(listing.find, process.cmdline()[1:]))]
    return []
