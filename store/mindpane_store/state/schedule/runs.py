"""The log of a task's runs.

One write claims a scheduled time and records those missed before it.
"""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import Any, Literal

from mindpane_store.files.folder import Folder
from mindpane_store.files.lease import Lease
from mindpane_store.files.ledger import Ledger
from mindpane_store.state.schedule.cron import parse_cron
from mindpane_store.state.schedule.task import Task
from mindpane_store.text.parsing.records import Record, Time

RUNS_FOLDER = "schedule"
KEPT_RUNS = 500
_LISTED_MISSES = 100
_COUNTED_MISSES = 50_000
_STOPPED = "mindpane stopped during the run"

Outcome = Literal["running", "ran", "failed", "missed", "interrupted"]


class Run(Record):
    """One row of the log. `slot` is None for a manual run. `slots` is how many times it covers."""

    task_id: str = ""
    description: str = ""
    slot: Time = None
    slots: int = 1
    outcome: Outcome = "missed"
    reason: str = ""
    tokens: int = 0
    session_id: str = ""
    started_at: Time = None
    ended_at: Time = None

    @property
    def time(self) -> datetime:
        moment = self.slot or self.started_at
        return moment or datetime.fromtimestamp(0).astimezone()


class _LogRecord(Record):
    """A stored log. `cron` is the task's line when last seen: "" if off, None if never seen."""

    cron: str | None = None
    counted_to: Time = None
    runs: list[Run] = []


class RunLog:
    """One task's log. Methods that write expect the folder's lock to be held."""

    def __init__(self, folder: Folder, key: str) -> None:
        self._ledger = Ledger(folder, f"{RUNS_FOLDER}/{key}.json", _LogRecord)
        self._lease_path = folder.internal / RUNS_FOLDER / f"{key}.lock"

    def runs(self) -> list[Run]:
        """Return the runs, oldest first. One whose process is gone shows as interrupted."""
        runs = self._ledger.read().runs
        if not runs or runs[-1].outcome != "running" or self.is_running():
            return runs
        runs = self._ledger.read().runs  # It may have ended properly in the meantime.
        stopped = {"outcome": "interrupted", "reason": _STOPPED}
        return [r.model_copy(update=stopped) if r.outcome == "running" else r for r in runs]

    def is_running(self) -> bool:
        return Lease(self._lease_path).is_held()

    def next_slot(self, task: Task, now: datetime, zone: tzinfo) -> datetime | None:
        """Return the first scheduled time that has no row yet.

        It is in the past if the task is due.
        """
        if not task.is_active:
            return None
        if task.cron:
            start = self._start(task, now) if self.is_current(task, now) else None
            return next(parse_cron(task.cron).after(start or now, zone), None)
        has_row = any(run.slot == task.run_at for run in self._ledger.read().runs)
        return None if task.is_done or has_row else task.run_at

    def is_current(self, task: Task, now: datetime) -> bool:
        """Return False if the task's timing has changed since `follow`, or has no start time."""
        line = _line_in_force(task)
        has_start = not line or self._start(task, now) is not None
        return has_start and self._ledger.read().cron in (line, None)

    def is_in_step(self, task: Task, now: datetime) -> bool:
        return self._ledger.read().cron is not None and self.is_current(task, now)

    def follow(self, task: Task, changed_at: datetime, now: datetime, zone: tzinfo) -> None:
        """Adopt the task's new timing from `changed_at`, and record what the old timing missed."""
        book, start = self._ledger.read(), self._start(task, now)
        fields: dict[str, Any] = {"cron": _line_in_force(task)}
        if not self.is_current(task, now):
            fields["counted_to"] = max(changed_at, start or changed_at)
            if book.cron and start:
                reason = "the task was changed or switched off before it could run"
                missed = _missed(task, book.cron, start, changed_at, zone, reason)
                running = [run for run in book.runs if run.outcome == "running"]
                ended = [run for run in book.runs if run.outcome != "running"]
                fields["runs"] = [*ended, *missed, *running][-KEPT_RUNS:]
        self._ledger.update(**fields)

    def is_abandoned(self) -> bool:
        runs = self._ledger.read().runs
        return bool(runs) and runs[-1].outcome == "running" and not self.is_running()

    def close_abandoned(self) -> Run:
        self._ledger.update(runs=(runs := self.runs()))
        return runs[-1]

    def claim(self, task: Task, now: datetime, zone: tzinfo, *, asked: bool) -> Claim | None:
        """Claim the latest due slot. With `asked`, a run is claimed even if none is due."""
        first, runs = self.next_slot(task, now, zone), self.runs()
        slot = first if first and first <= now else None
        lease = Lease(self._lease_path)
        if not (slot or asked) or not lease.take():
            return None
        try:
            start, missed = self._start(task, now), []
            if slot and task.cron and start:
                *missed, last = _missed(task, task.cron, start, now, zone, "")
                slot, missed = last.slot, [_explained(miss, runs) for miss in missed]
            run = _row(task, slot, outcome="running", started_at=now, session_id=str(uuid.uuid4()))
            counted_to = max(now, start or now)
            self._ledger.update(counted_to=counted_to, runs=[*runs, *missed, run][-KEPT_RUNS:])
        except BaseException:
            lease.release()
            raise
        return Claim(task, run, sum(miss.slots for miss in missed), self, lease)

    def replace_running(self, run: Run) -> None:
        earlier = [row for row in self._ledger.read().runs if row.outcome != "running"]
        self._ledger.update(runs=[*earlier, run])

    def _start(self, task: Task, now: datetime) -> datetime | None:
        marks = (self._ledger.read().counted_to, task.last_run, task.created_at)
        # A time far in the future came from a wrong clock, and would stop the task from running.
        return max((m for m in marks if m and m < now + timedelta(days=1)), default=None)


@dataclass(frozen=True)
class Claim:
    """The right to one run. No other process can start this task until `release`."""

    task: Task
    run: Run
    missed: int
    log: RunLog
    lease: Lease


def _line_in_force(task: Task) -> str:
    return task.cron if task.is_active else ""


def _row(task: Task, slot: datetime | None, **fields: Any) -> Run:
    return Run(task_id=task.id, description=task.title, slot=slot, **fields)


def _missed(
    task: Task, line: str, start: datetime, end: datetime, zone: tzinfo, reason: str
) -> list[Run]:
    """Return a row for each recently missed time, and one row for all older ones."""
    cron = parse_cron(line)
    recent = cron.latest(_LISTED_MISSES + 1, start, end, zone)
    rows = [_row(task, slot, reason=reason) for slot in recent]
    if len(recent) <= _LISTED_MISSES:
        return rows
    older = list(islice(cron.between(start, recent[0], zone), _COUNTED_MISSES))
    return [_row(task, older[0], slots=len(older), reason=reason), *rows[1:]]


def _explained(miss: Run, earlier: list[Run]) -> Run:
    busy_until = earlier[-1].ended_at if earlier else None
    if busy_until and miss.time <= busy_until:
        return miss.model_copy(update={"reason": "the run before it had not ended"})
    return miss.model_copy(update={"reason": "background work was not running"})
