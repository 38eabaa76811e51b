"""`scheduler.json`: tasks that run on a cron line or once, and the claims that run them."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from mindpane_store.errors import InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.locations import absolute
from mindpane_store.files.names import checked_name, existing_spelling, resolve_id, user_files
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.schedule.cron import parse_cron
from mindpane_store.state.schedule.runs import RUNS_FOLDER, Claim, Run, RunLog
from mindpane_store.state.schedule.task import DEFAULT_AGENT, Task, location_of, read_tasks, rows_of
from mindpane_store.text.keys import pick, put, section
from mindpane_store.text.parsing.json_document import JsonDocument
from mindpane_store.text.parsing.shapes import an_object
from mindpane_store.text.parsing.times import in_utc
from mindpane_store.text.unicode import as_text, well_formed

_PLACE_FIELDS = ("project", "agent")
_EDITABLE = ("description", "prompt", "cron", "run_at", "enabled", *_PLACE_FIELDS)


class Scheduler:
    """The scheduled tasks. Methods take a whole id, and `resolve` turns a prefix into one."""

    def __init__(self, workspace: Workspace, user_zone: Callable[[], tzinfo]) -> None:
        self._workspace, self._folder, self._user_zone = workspace, workspace.data_folder, user_zone
        self.path = existing_spelling(workspace.data_dir, "scheduler.json")
        self.file = JsonFile(self._folder, self.path, read_tasks, list)
        self._places = JsonFile(self._folder, workspace.data_dir / "task_projects.json", an_object)
        self._logs: dict[str, RunLog] = {}

    def zone(self) -> tzinfo:
        """Return the zone of cron lines and of times that name none. Polyclaw reads them as UTC."""
        return UTC if self._workspace.conventions.uses_utc else self._user_zone()

    def tasks(self) -> list[Task]:
        return self._completed(self.file.read())

    def get(self, task_id: str) -> Task:
        return _find(self.tasks(), task_id)

    def resolve(self, prefix: str) -> str:
        return resolve_id(prefix, (task.id for task in self.tasks()), "task", "schedule list")

    def problems(self) -> list[StoreError]:
        """Return an error for each task that cannot run as it is written."""
        if not (stopped := [task for task in self.tasks() if task.problem]):
            return []
        readable = None if self.file.problem() else self._folder.read(self.path)
        document = JsonDocument.parse(readable, self.path) if readable else None
        errors = []
        for task in stopped:
            line = document.position(location_of(task, document.value))[0] if document else 0
            cause = f"the task {task.title!r} is stopped: {task.problem}"
            errors.append(StoreError(f"line {line}: {cause}" if line else cause, "", self.path))
        return errors

    def check(self, task: Task) -> None:
        """Raise if `task` could not be saved."""
        task.check()
        checked_name(task.agent, "an agent's name")
        conventions = self._workspace.conventions
        if task.cron and conventions.uses_utc and parse_cron(task.cron).own_zone:
            raise InvalidValueError(
                f"{conventions.owner} cannot read CRON_TZ", "Give the times in UTC."
            )

    def add(self, prompt: str, *, now: datetime | None = None, **fields: Any) -> Task:
        """Add a task with `cron` or `run_at`.

        It runs in the store's project unless `project` is given.
        """
        now = now or datetime.now(UTC)
        given = self._cleaned({"prompt": prompt, "project": self._workspace.project_dir} | fields)
        task = Task(os.urandom(4).hex(), created_at=now, **given)
        self.check(task := replace(task, description=task.description or task.title))
        names = ("id", "description", "prompt", "cron", "run_at", "created_at", "last_run")
        row = {name: _written(name, getattr(task, name)) for name in (*names, "enabled")}
        with self._folder.lock():
            self.catch_up(now)
            self._save_place(task)
            self.file.edit(lambda raw: rows_of(raw).append(row), f"add {task.title}")
        return self.get(task.id)

    def update(self, task_id: str, *, now: datetime | None = None, **fields: Any) -> Task:
        """Change some fields. A new `cron` replaces `run_at`, and the other way round."""
        now, given = now or datetime.now(UTC), self._cleaned(fields)
        if given.get("cron") or given.get("run_at"):
            given = {"cron": "", "run_at": None} | given
        with self._folder.lock():
            self.catch_up(now)
            old = self.get(task_id)
            new = replace(old, **given)
            if old.is_done and not new.is_done:
                given = {"enabled": True} | given
            if set(given) != {"enabled"}:
                self.check(new)
            if any(getattr(old, name) != getattr(new, name) for name in _PLACE_FIELDS):
                self._save_place(new)
            changed = {
                name: value
                for name, value in given.items()
                if name not in _PLACE_FIELDS and (old.problem or value != getattr(old, name))
            }
            self._set(task_id, changed, f"edit {new.title}")
            self._log(task_id).follow(saved := self.get(task_id), now, now, self.zone())
        return saved

    def remove(self, task_id: str) -> None:
        """Remove a task.

        Its project and runs stay on record, so that an undo brings it back whole.
        """
        note = f"remove {self.get(task_id).title}"
        self._edit(task_id, lambda rows, task: rows.pop(task.position), note)

    def next_run(self, task: Task, now: datetime) -> datetime | None:
        """Return when a task runs next: a past time if it is due, or None if it is off or done."""
        return self._log(task.id).next_slot(task, now, self.zone())

    def runs(self, task_id: str | None = None) -> list[Run]:
        """Return a task's runs, newest first.

        With no id, return those of all tasks, even removed ones.
        """
        if task_id is not None:
            return sorted(self._log(task_id).runs(), key=lambda run: run.time)[::-1]
        files = user_files(self._folder.internal / RUNS_FOLDER, (".json",))
        runs = [run for file in files for run in self._log_named(file.name[:-5]).runs()]
        return sorted(runs, key=lambda run: run.time)[::-1]

    def is_running(self, task_id: str) -> bool:
        return self._log(task_id).is_running()

    def due(self, now: datetime) -> list[Task]:
        """Return the due tasks, longest overdue first. Raise if the file is broken."""
        tasks, zone = self._completed(self.file.read_strictly()), self.zone()
        slots = [(self._log(task.id).next_slot(task, now, zone), task) for task in tasks]
        due = [(slot, task) for slot, task in slots if slot and slot <= now]
        return [task for _, task in sorted(due, key=lambda pair: pair[0])]

    def catch_up(self, now: datetime) -> list[Run]:
        """Adopt edits made by hand, then close and return the runs whose processes have died."""

        def behind() -> list[tuple[Task, RunLog]]:
            pairs = [(t, self._log(t.id)) for t in self._completed(self.file.read_strictly())]
            return [
                (t, log) for t, log in pairs if log.is_abandoned() or not log.is_in_step(t, now)
            ]

        if not behind():
            return []
        closed = []
        with self._folder.lock():
            # The file's own time says when it was edited. A slot in that very minute counts.
            saved = datetime.fromtimestamp((disk.signature(self.path) or [0])[0] / 1e9, UTC)
            edited_at = min(saved, now) - timedelta(minutes=1)
            for task, log in behind():
                closed += [log.close_abandoned()] if log.is_abandoned() else []
                log.follow(task, edited_at, now, self.zone())
        return closed

    def claim(self, task_id: str, now: datetime, *, asked: bool = False) -> Claim | None:
        """Claim a run of a task.

        Return None if it is running, or is neither due nor `asked` for.
        """
        with self._folder.lock():
            self.catch_up(now)
            task = self.get(task_id)
            if asked and task.problem:
                raise InvalidValueError(f"{task.title!r} is stopped: {task.problem}", "", self.path)
            claim = self._log(task_id).claim(task, now, self.zone(), asked=asked)
            if claim:
                ends = {"enabled": False} if task.run_at and claim.run.slot else {}
                with self._folder.warn_on_failure():  # The claim is on disk, and is what counts.
                    self._set(task_id, {"last_run": now, **ends}, "activity")
        return claim

    def finish(self, claim: Claim, run: Run) -> None:
        try:
            with self._folder.lock():
                claim.log.replace_running(run)
        finally:
            claim.lease.release()

    def _completed(self, tasks: list[Task]) -> list[Task]:
        if not tasks:
            return []
        zone, places = self.zone(), self._places.read()
        completed = []
        for task in tasks:
            place = places[task.id] if isinstance(places.get(task.id), dict) else {}
            project, agent = (as_text(pick(place, name)) for name in _PLACE_FIELDS)
            completed.append(
                replace(task.in_zone(zone), project=project, agent=agent or DEFAULT_AGENT)
            )
        return completed

    def _cleaned(self, fields: dict[str, Any]) -> dict[str, Any]:
        if unknown := set(fields).difference(_EDITABLE):
            fix = f"The fields are {', '.join(_EDITABLE)}."
            raise InvalidValueError(f"a task has no field {min(unknown)!r}", fix)
        clean = {k: well_formed(v).strip() if isinstance(v, str) else v for k, v in fields.items()}
        if clean.get("project"):
            clean["project"] = str(project := absolute(clean["project"]))
            if not os.path.isdir(project):
                raise InvalidValueError("is not a folder", "Name the task's project.", project)
        if clean.get("run_at"):
            clean["run_at"] = in_utc(fields["run_at"], self.zone())
        return clean | ({"agent": DEFAULT_AGENT} if clean.get("agent") == "" else {})

    def _save_place(self, task: Task) -> None:
        place = {name: getattr(task, name) for name in _PLACE_FIELDS}
        self._places.edit(lambda raw: section(raw, task.id).update(place), f"place {task.title}")

    def _set(self, task_id: str, fields: dict[str, Any], note: str) -> None:
        def change(rows: list[Any], task: Task) -> None:
            if not isinstance(row := rows[task.position], dict):
                row = rows[task.position] = {}
            if as_text(pick(row, "id")).strip() != task.id:
                put(row, "id", task.id)
            for name, value in fields.items():
                put(row, name, _written(name, value))

        self._edit(task_id, change, note)

    def _edit(self, task_id: str, change: Callable[[list[Any], Task], object], note: str) -> None:
        self.file.edit(lambda raw: change(rows_of(raw), _find(read_tasks(raw), task_id)), note)

    def _log(self, task_id: str) -> RunLog:
        return self._log_named(hashlib.sha256(task_id.encode()).hexdigest()[:16])

    def _log_named(self, key: str) -> RunLog:
        if key not in self._logs:
            self._logs[key] = RunLog(self._folder, key)
        return self._logs[key]


def _find(tasks: list[Task], task_id: str) -> Task:
    for task in tasks:
        if task.id == task_id:
            return task
    raise NotFoundError(f"there is no task {task_id!r}", "See `mindpane schedule list`.")


def _written(name: str, value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return (value or None) if name == "cron" else value
