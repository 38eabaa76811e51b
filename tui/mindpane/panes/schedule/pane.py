"""Scheduled tasks, and what became of each of their slots."""

import asyncio
from datetime import UTC, tzinfo
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical

from mindpane.panes.base import Pane, on_selected, stylesheet
from mindpane.panes.schedule.form import TaskForm
from mindpane.presentation.formatting import short_path
from mindpane.runtime.keys import action
from mindpane.runtime.messages import Notice, OpenSession
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Choice, choose, confirm
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line, plain
from mindpane_agent.background.schedule.runner import TaskRunner, run_event
from mindpane_agent.background.schedule.wording import run_details, task_status
from mindpane_agent.background.status import budget_line, runs_unattended, unattended_line
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.schedule.runs import Run
from mindpane_store.state.schedule.task import Task
from mindpane_store.text.parsing.times import shown_time

_STYLES = {
    "ran": "$text-success",
    "running": "$text-accent",
    "due": "$text-accent",
    "failed": "$text-error",
    "stopped": "$text-error",
    "missed": "$text-warning",
    "interrupted": "$text-warning",
}


class _Entry(NamedTuple):
    task: Task
    status: str
    timing: list[str]
    runs: list[Run]


class _View(NamedTuple):
    entries: list[_Entry] = []
    keeper: str = ""
    is_kept: bool = False
    budget: str = ""
    zone: tzinfo = UTC


class SchedulePane(Pane):
    DEFAULT_CSS = stylesheet(__file__)
    ABOUT = (
        "A task is a prompt that an agent runs on a cron line, or once. Each run is saved as "
        "a session, and a slot that was missed is recorded too.\n\n"
        "Tasks run while the app is open. `mindpane daemon` keeps them going when it is "
        "closed."
    )
    WATCHES = frozenset({Kind.SCHEDULE, Kind.SETTINGS, Kind.PROFILE, Kind.STATE})
    POLL_SECONDS = 3  # The run log is not among the files that are watched.
    STACKS_BELOW = 120
    BINDINGS = [
        action("open"),
        action("new"),
        action("edit"),
        action("switch"),
        action("run"),
        action("delete"),
    ]
    WHY_NOT = {
        **dict.fromkeys(("edit", "switch", "run", "delete"), "Select a task in its list first."),
        "open": "There is no task or run to open.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._view = _View()
        self._asked: dict[str, asyncio.Future[Run]] = {}
        self._keeper, self._budget = Label(id="keeper"), Label(classes="caption")
        self._details = Label(classes="box")
        self._problem = Label(id="problem", classes="error")
        self.tasks: RowList[_Entry] = RowList(
            self._draw_task,
            lambda entry: entry.task.id,
            empty="Tasks that an agent runs on a cron line, or once, appear here. "
            "Tab here and press n to add one.",
            row_height=2,
            id="tasks",
            classes="box",
        )
        self.runs: RowList[Run] = RowList(
            self._draw_run,
            lambda run: (run.task_id, run.slot, run.started_at),
            empty="Each slot gets a row here: ran, failed, missed or interrupted.",
            classes="box",
        )

    def compose(self) -> ComposeResult:
        self.tasks.border_title, self.runs.border_title = "Tasks", "Runs"
        yield self._keeper
        yield self._budget
        with Container(id="schedule-body"):
            yield self.tasks
            yield Vertical(Vertical(self._details, id="details"), self.runs, id="beside")
        yield self._problem

    @property
    def selected(self) -> Task | None:
        return self.tasks.current.task if self.tasks.current else None

    async def reload(self, changes: set[FileEvent]) -> None:
        view = await asyncio.to_thread(self._read)
        if view == self._view:
            return
        self._view = view
        self._keeper.show(view.keeper)
        self._keeper.set_class(bool(view.entries) and not view.is_kept, "warning")
        self._budget.show(view.budget)
        self.tasks.set_items(view.entries)
        self._show_current()

    def _read(self) -> _View:
        store, scheduler = self.store, self.store.scheduler
        now, zone = store.now(), scheduler.zone()
        entries = [
            _Entry(t, task_status(store, t, now), t.timing_lines(now, zone), scheduler.runs(t.id))
            for t in scheduler.tasks()
        ]
        keeper, is_kept = unattended_line(store), runs_unattended(store)
        return _View(entries, keeper, is_kept, budget_line(store, now), zone)

    def _draw_task(self, entry: _Entry) -> ListRow:
        task, last = entry.task, entry.runs[0].outcome if entry.runs else "ran"
        detail = line(entry.timing[0], MUTED)
        if last not in ("ran", "running"):
            detail = line(f"last run {last}", _STYLES[last]) + " · " + detail
        title = line(f"{'●' if task.is_active else '○'} {task.title}")
        # Beside the list, the box of details has the time of the next run.
        status = entry.status if entry.status.isalpha() or self.has_class("-stacked") else ""
        return ListRow(title, line(status, _STYLES.get(status, MUTED)), detail.pad_left(2))

    def _draw_run(self, run: Run) -> ListRow:
        outcome = line(run.outcome, _STYLES[run.outcome]).pad_right(12 - len(run.outcome))
        when = line(shown_time(run.time, self._view.zone))
        return ListRow(when + "  " + outcome + line(run_details(run), MUTED))

    @on(RowList.Highlighted, "#tasks")
    def _show_current(self) -> None:
        entry = self.tasks.current
        self.runs.set_items(entry.runs if entry else [])
        task = entry.task if entry else Task()
        self._problem.show(f"This task is stopped: {task.problem}" if task.problem else "")
        self._details.border_title = line(task.title)
        project = short_path(task.project) if task.project else "none"
        facts = [*(entry.timing if entry else ()), f"Agent {task.agent} · project {project}"]
        text = plain("\n".join(facts), MUTED) + "\n\n" + plain(task.prompt[:2000])
        self._details.show(text if entry else "")

    def available(self) -> dict[str, object]:
        task = None if self.runs.has_focus else self.tasks.current
        on_a_task = dict.fromkeys(("edit", "switch", "run", "delete"), task)
        return {**on_a_task, "open": self.runs.items if self.runs.has_focus else task}

    @in_worker
    async def action_open(self) -> None:
        if not (run := self.runs.current):
            self.action_edit()
        elif not self.runs.has_focus:
            self.runs.focus()
        else:
            exists = self.store.sessions.exists
            has_session = bool(run.session_id) and await asyncio.to_thread(exists, run.session_id)
            choices = [Choice("o", "Open its session")] if has_session else []
            goes_straight = has_session and not run.reason
            text = run_event(run).text
            if goes_straight or await choose(self, run.description, text, *choices, cancel="Close"):
                self.post_message(OpenSession(run.session_id))

    @in_worker
    async def action_new(self) -> None:
        await self._fill_in(None)

    @on_selected
    async def action_edit(self, task: Task) -> None:
        await self._fill_in(task)

    async def _fill_in(self, task: Task | None) -> None:
        form = await asyncio.to_thread(TaskForm, self.store, task)
        if await form.dialog().answer(self):
            self.request_reload()
            await self.reload(set())
            self.tasks.move_to(form.saved_id)

    @on_selected
    async def action_switch(self, task: Task) -> None:
        tasks = self.store.scheduler
        await self.write(lambda: tasks.update(task.id, enabled=not tasks.get(task.id).enabled))

    @on_selected
    async def action_delete(self, task: Task) -> None:
        told = f"Deleted {task.title!r}. /undo brings it back."
        await self.write(self.store.scheduler.remove, task.id, told=told)

    @on_selected
    async def action_run(self, task: Task) -> None:
        if under_way := self._asked.get(task.id):
            if await confirm(self, "Stop this run?", task.title, "Stop it"):
                under_way.cancel()
            return
        runner = TaskRunner(self.store, self.services.model, self.services.mcp_tools)
        self._asked[task.id] = under_way = asyncio.ensure_future(runner.run_now(task.id))
        self.notify(f"Running {task.title!r}. The same key stops it.")
        try:
            event = run_event(await under_way)
        finally:
            del self._asked[task.id]
            if self.is_attached:
                self.request_reload()
        self.post_message(Notice.of(event))
