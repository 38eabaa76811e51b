"""`schedule`: tasks that a worker agent runs on a cron line or once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from mindpane.cli.background import until_stopped
from mindpane.cli.base import fail, global_option, group, open_store, show, text_argument
from mindpane.cli.printing import note, say, say_json
from mindpane.presentation.sanitize import one_line
from mindpane_store import Store

if TYPE_CHECKING:
    from mindpane_store.state.schedule.task import Task


@group()
def schedule() -> None:
    """Tasks that run on a cron line or once. An ID may be any unique prefix."""


def _task_options(function: Callable[..., None]) -> Callable[..., None]:
    cron = click.option("--cron", metavar="LINE", help="Repeat, as in '0 7 * * 1-5' or @daily.")
    once = "Run once, as in '2027-02-01 09:00', 'tomorrow 9am' or 'in 20 minutes'."
    at = click.option("--at", "--run-at", "at", metavar="TIME", help=once)
    title = click.option("--description", metavar="TEXT", help="A short title.")
    agent = click.option("--agent", metavar="NAME", help="The worker; `scheduler` by default.")
    return cron(at(title(agent(function))))


@schedule.command("list")
def list_tasks() -> None:
    """List the tasks, with the next run and the last outcome of each."""
    from mindpane_agent.background.schedule.wording import task_status
    from mindpane_agent.background.status import runs_unattended, unattended_line

    store = open_store()
    scheduler, now = store.scheduler, store.now()
    tasks = scheduler.tasks()
    records = [_as_json(store, task) for task in tasks]
    rows = [
        (t.id, t.title[:50], r["when"], task_status(store, t, now), r["last_outcome"] or "")
        for t, r in zip(tasks, records, strict=True)
    ]
    show(records, rows, ("id", "task", "when", "next", "last"))
    for problem in scheduler.problems():
        store.warn(problem)
    if global_option("json"):
        return
    if not tasks:
        note("No tasks. Add one with `mindpane schedule add`.")
    elif not runs_unattended(store):
        note(unattended_line(store))


@schedule.command()
@click.argument("text", metavar="[PROMPT]", required=False)
@click.option("--prompt", hidden=True)
@_task_options
def add(text: str | None, prompt: str | None, **options: str | None) -> None:
    """Add a task for the current project, and print its id. `-` for PROMPT is stdin."""
    if not (text or prompt) or not (options["cron"] or options["at"]):
        raise click.UsageError("Give a PROMPT, and --cron or --at.")
    store = open_store()
    fields = _fields(store, {"prompt": prompt or text, **options})
    task = store.scheduler.add(**fields)
    _confirm(store, task)
    if not global_option("json"):
        say(task.id)


@schedule.command()
@click.argument("task_id", metavar="ID")
@click.option("--prompt", metavar="TEXT", help="What the agent is asked. `-` is stdin.")
@_task_options
def edit(task_id: str, **options: str | None) -> None:
    """Change a task. With --project, move it to that project."""
    store = open_store()
    fields = _fields(store, options)
    fields |= {"project": store.project_dir} if global_option("project") else {}
    if not fields:
        raise click.UsageError("Give an option that says what to change.")
    _confirm(store, store.scheduler.update(store.scheduler.resolve(task_id), **fields))


@schedule.command()
@click.argument("task_id", metavar="ID")
def enable(task_id: str) -> None:
    """Switch a task on. Slots that passed while it was off are not made up."""
    store = open_store()
    _confirm(store, store.scheduler.update(store.scheduler.resolve(task_id), enabled=True))


@schedule.command()
@click.argument("task_id", metavar="ID")
def disable(task_id: str) -> None:
    """Switch a task off."""
    scheduler = open_store().scheduler
    note(f"Switched off {scheduler.update(scheduler.resolve(task_id), enabled=False).title!r}.")


@schedule.command()
@click.argument("task_id", metavar="ID")
def remove(task_id: str) -> None:
    """Remove a task. Its runs and their sessions stay."""
    scheduler = open_store().scheduler
    task = scheduler.get(scheduler.resolve(task_id))
    scheduler.remove(task.id)
    note(f"Removed {task.title!r}. `mindpane undo {scheduler.path}` brings it back.")


@schedule.command()
@click.argument("task_id", metavar="ID")
def run(task_id: str) -> None:
    """Run a task now, even one that is off, and print the agent's reply.

    It takes nothing from the daily token budget. If the task is due, this is that slot's run.
    """
    from mindpane_agent.background.schedule.runner import TaskRunner, run_event

    store = open_store()
    project = store.project_dir if global_option("project") else None
    runner = TaskRunner(store, global_option("model"), default_project=project)
    task_id = store.scheduler.resolve(task_id)
    if (done := until_stopped(lambda: runner.run_now(task_id))) is None:
        fail("the run was interrupted.")
    messages = store.sessions.get(done.session_id).messages if done.session_id else []
    reply = "\n\n".join(m.content for m in messages if m.role == "assistant" and m.content)
    if global_option("json"):
        say_json(done.model_dump(mode="json") | {"reply": reply})
    elif reply:
        say(reply)
    if done.outcome != "ran":
        fail(run_event(done).text)


@schedule.command()
@click.argument("task_id", metavar="[ID]", required=False)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="Most rows.")
def log(task_id: str | None, limit: int) -> None:
    """Show what became of each slot, newest first: ran, failed, missed or interrupted."""
    from mindpane_agent.background.schedule.wording import run_details
    from mindpane_store.text.parsing.times import shown_time

    scheduler = open_store().scheduler
    runs = scheduler.runs(scheduler.resolve(task_id) if task_id else None)[:limit]
    zone = scheduler.zone()
    rows = [
        (shown_time(r.time, zone), r.description[:40], r.outcome, r.session_id[:8], run_details(r))
        for r in runs
    ]
    header = ("slot", "task", "outcome", "session", "details")
    show([row.model_dump(mode="json") for row in runs], rows, header)


def _fields(store: Store, options: dict[str, str | None]) -> dict[str, Any]:
    from mindpane_store.text.parsing.times import future_time

    fields: dict[str, Any] = {name: text for name, text in options.items() if text is not None}
    if "prompt" in fields:
        fields["prompt"] = text_argument(fields["prompt"])
    if "at" in fields:
        fields["run_at"] = future_time(fields.pop("at"), store.now(), store.scheduler.zone())
    return fields


def _confirm(store: Store, task: Task) -> None:
    from mindpane_agent.background.status import runs_unattended, unattended_line

    if global_option("json"):
        say_json(_as_json(store, task))
        return
    note(one_line(task.title) + (f" is stopped: {task.problem}" if task.problem else ""))
    note("\n".join(task.timing_lines(store.now(), store.scheduler.zone())))
    if not runs_unattended(store):
        note(unattended_line(store))


def _as_json(store: Store, task: Task) -> dict[str, Any]:
    scheduler = store.scheduler
    runs = scheduler.runs(task.id)
    return {name: value for name, value in vars(task).items() if name != "position"} | {
        "cron": task.cron or None,
        "when": task.words(scheduler.zone()),
        "next_run": scheduler.next_run(task, store.now()),
        "last_outcome": runs[0].outcome if runs else None,
    }
