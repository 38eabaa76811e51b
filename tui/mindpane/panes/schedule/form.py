"""The form for a task. It puts the timing into words as it is typed."""

import os
from functools import partial
from typing import Any

from mindpane.widgets.fields import Check, FormField, required
from mindpane.widgets.form import Form, FormDialog, Values
from mindpane_store import InvalidValueError, Store
from mindpane_store.files.locations import absolute
from mindpane_store.state.schedule.cron import parse_cron
from mindpane_store.state.schedule.task import Task
from mindpane_store.text.parsing.times import future_time, typed_time

_FIELDS = [
    FormField("description", "Title"),
    FormField("prompt", "Prompt", "long", "What the agent is asked. It sees no chat"),
    FormField("kind", "Runs", "choice", choices=("repeatedly", "once")),
    FormField("cron", "Cron line", help="Minute hour day month weekday, or @daily"),
    FormField("at", "At", help="Such as 2027-02-01 09:00, tomorrow 9am or in 20 minutes"),
    FormField("project", "Project", help="The agent gets this project's memory. Empty for none"),
    FormField("agent", "Agent", help="The worker agent, which has a memory of its own"),
]


def _check_project(text: str) -> None:
    if text.strip() and not os.path.isdir(absolute(text.strip())):
        raise InvalidValueError("takes a folder that exists, or nothing")


class TaskForm:
    """The form for a task. `saved_id` is the task's id once the dialog has saved it."""

    def __init__(self, store: Store, task: Task | None) -> None:
        self._store, self._is_new = store, task is None
        self._task = task or Task(project=str(store.project_dir))
        self._zone = store.scheduler.zone()
        self._at = typed_time(self._task.run_at, self._zone) if self._task.run_at else ""
        self.saved_id = ""

    def dialog(self) -> FormDialog:
        task, store = self._task, self._store
        values = vars(task) | {"kind": "once" if task.run_at else "repeatedly", "at": self._at}
        draft = store.draft(store.scheduler.path, task.id)
        title = "New task" if self._is_new else "Edit the task"
        checks: dict[str, Check] = {
            "prompt": required("what the agent should do"),
            "cron": partial(self._timing, "repeatedly"),
            "at": partial(self._timing, "once"),
            "project": _check_project,
            "agent": lambda name: name.strip() and store.memory.agent(name.strip()),
        }
        fields = [field._replace(check=checks.get(field.key, field.check)) for field in _FIELDS]
        return FormDialog(title, fields, values, self._save, describe=self._describe, draft=draft)

    def _timing(self, kind: str, text: str) -> dict[str, Any]:
        if kind != "once":
            parse_cron(text)
            return {"cron": text, "run_at": None}
        if text and text == self._at:
            return {"cron": "", "run_at": self._task.run_at}
        return {"cron": "", "run_at": future_time(text, self._store.now(), self._zone)}

    def _describe(self, form: Form) -> str:
        used, unused = ("at", "cron") if form.text("kind") == "once" else ("cron", "at")
        form.show_only([field.key for field in _FIELDS if field.key != unused])
        if not form.text(used).strip():
            return f"Times are in {self._zone}."
        try:
            timing = self._timing(form.text("kind"), form.text(used))
        except InvalidValueError as problem:
            return str(problem)
        return "\n".join(Task(**timing).timing_lines(self._store.now(), self._zone))

    def _save(self, values: Values) -> None:
        fields = {key: values[key] for key in ("description", "prompt", "project", "agent")}
        fields |= self._timing(values["kind"], values.get("cron") or values.get("at") or "")
        scheduler, old = self._store.scheduler, self._task
        if self._is_new:
            self.saved_id = scheduler.add(**fields).id
            return
        # Only what was changed here, so that an edit made elsewhere meanwhile stays.
        changed = {k: v for k, v in fields.items() if old.problem or v != getattr(old, k)}
        self.saved_id = scheduler.update(old.id, **changed).id
