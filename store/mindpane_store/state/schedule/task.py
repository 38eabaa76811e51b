"""One row of `scheduler.json`. A bad row becomes a task with a problem, and stops no other."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import islice
from typing import Any

from mindpane_store.errors import InvalidValueError
from mindpane_store.state.schedule.cron import parse_cron
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.parsing.records import Flag, Record
from mindpane_store.text.parsing.shapes import ShapeError
from mindpane_store.text.parsing.times import WrittenTime, in_utc, shown_time
from mindpane_store.text.unicode import as_text

DEFAULT_AGENT = "scheduler"


class TaskRecord(Record):
    """A stored task. Polyclaw fails on any other key, so our extra fields are kept elsewhere."""

    id: str = ""
    description: str = ""
    prompt: str = ""
    cron: str = ""
    run_at: WrittenTime = None
    created_at: WrittenTime = None
    last_run: WrittenTime = None
    enabled: Flag = True


@dataclass(frozen=True)
class Task:
    """A scheduled task. One with a `problem` does not run. `position` is its index in the file."""

    id: str = ""
    description: str = ""
    prompt: str = ""
    cron: str = ""
    run_at: datetime | None = None
    created_at: datetime | None = None
    last_run: datetime | None = None
    enabled: bool = True
    project: str = ""
    agent: str = DEFAULT_AGENT
    problem: str = ""
    position: int = 0

    @property
    def title(self) -> str:
        return " ".join((self.description.strip() or self.prompt[:60] or self.id).split())

    @property
    def is_active(self) -> bool:
        return self.enabled and not self.problem

    @property
    def is_done(self) -> bool:
        return bool(self.run_at and self.last_run and self.last_run >= self.run_at)

    def words(self, zone: tzinfo) -> str:
        if self.problem:
            return self.cron
        if self.run_at:
            return f"Once, on {shown_time(self.run_at, zone)}"
        return parse_cron(self.cron).words()

    def timing_lines(self, now: datetime, zone: tzinfo) -> list[str]:
        """Describe when the task runs, followed by a cron line's next three times."""
        if not self.cron or self.problem:
            return [self.words(zone)]
        cron = parse_cron(self.cron)
        coming = islice(cron.after(now, zone), 3)
        return [cron.words(), *(f"  {shown_time(slot, cron.own_zone or zone)}" for slot in coming)]

    def in_zone(self, zone: tzinfo) -> Task:
        return replace(
            self,
            run_at=in_utc(self.run_at, zone),
            created_at=in_utc(self.created_at, zone),
            last_run=in_utc(self.last_run, zone),
        )

    def check(self) -> None:
        if not self.prompt.strip():
            raise InvalidValueError("the task has no prompt", "Say what it should do.")
        if bool(self.cron) == bool(self.run_at):
            cause = "both a cron line and a time" if self.cron else "no cron line and no time"
            raise InvalidValueError(f"the task has {cause}", "Give one of the two.")
        if self.cron:
            parse_cron(self.cron)


def rows_of(raw: Any) -> list[Any]:
    rows = pick(raw, "tasks", "items") if isinstance(raw, dict) else raw
    if not isinstance(rows, list):
        raise ShapeError("expected a list of tasks, as in [...]")
    return rows


def location_of(task: Task, raw: Any) -> list[str | int]:
    wrapper = [key_in(raw, "tasks", "items")] if isinstance(raw, dict) else []
    return [*wrapper, task.position]


def read_tasks(raw: Any) -> list[Task]:
    tasks: dict[str, Task] = {}
    for position, row in enumerate(rows_of(raw)):
        if row is None:
            continue
        task = replace(_read_task(row), position=position)
        if task.id in tasks:
            problem = f"an earlier task has the id {task.id!r} too. Give this one another."
            task = replace(task, id=f"{task.id}~{position + 1}", problem=problem)
        tasks[task.id] = task
    return list(tasks.values())


def _read_task(row: Any) -> Task:
    fields = row if isinstance(row, dict) else {"description": row}
    given_id, description, prompt, cron, run_at = (
        as_text(pick(fields, name)).strip()
        for name in ("id", "description", "prompt", "cron", "run_at")
    )
    # A task typed in with no id must get the same one in every process.
    digest = hashlib.sha256(f"{description}\n{prompt}\n{cron}\n{run_at}".encode()).hexdigest()
    task = Task(given_id or digest[:8], description, prompt, cron)
    try:
        record = TaskRecord.interpret(row)
        task = replace(task, **record.model_dump(exclude={"id", "description", "prompt", "cron"}))
        task.check()
    except (ShapeError, InvalidValueError) as error:
        return replace(task, problem=str(error))
    return task
