"""Tasks and runs in words, the same in the app and on the command line."""

from datetime import datetime

from mindpane_store import Store
from mindpane_store.state.schedule.runs import Run
from mindpane_store.state.schedule.task import Task
from mindpane_store.text.parsing.times import shown_time


def task_status(store: Store, task: Task, now: datetime) -> str:
    """Describe a task as stopped, running, done, off or due, or give its next run's time."""
    if task.problem:
        return "stopped"
    if store.scheduler.is_running(task.id):
        return "running"
    if slot := store.scheduler.next_run(task, now):
        return "due" if slot <= now else shown_time(slot, store.scheduler.zone())
    return "done" if task.enabled or task.is_done else "off"


def run_details(run: Run) -> str:
    parts = [
        f"{run.slots:,} slots from this one on" if run.slots > 1 else "",
        "" if run.slot else "asked for",
        run.reason,
        f"{run.tokens:,} tokens" if run.tokens else "",
    ]
    return " · ".join(filter(None, parts))
