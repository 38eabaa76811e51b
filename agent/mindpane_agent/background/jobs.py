"""Find what is due and start it. Jobs run side by side, so a slow or failing one holds up none."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from mindpane_agent.background.formation.run import form_due
from mindpane_agent.background.maintenance import MaintenanceJob, maintenance_jobs
from mindpane_agent.background.proactive.messenger import Messenger
from mindpane_agent.background.schedule.runner import TaskRunner, describe, run_event
from mindpane_agent.events import Event, Report
from mindpane_store import StoreError
from mindpane_store.state.config.known_settings import BACKGROUND

Job = Callable[[], Awaitable[None]]
_AFTER_A_FAILURE = timedelta(minutes=1)
_TASKS_AT_ONCE = 3


class Jobs:
    """Runs the work that is due. Each job is claimed on disk, so that only one process runs it.

    `has_failed` is set when a job could not be done. A failed run of a task is not such a case,
    because it has its row in the run log.
    """

    def __init__(self, runner: TaskRunner, report: Report) -> None:
        self._store, self._clock, self._runner = runner.store, runner.clock, runner
        self._report = report
        self._messenger = Messenger(runner.store, report, runner.clock, runner.model)
        self._running: dict[str, asyncio.Task[None]] = {}
        self._rests: dict[str, tuple[datetime, timedelta]] = {}
        self._told: dict[str, set[str]] = {}
        self._places = asyncio.Semaphore(_TASKS_AT_ONCE)
        self._ran: set[str] = set()
        self.has_failed = False

    async def start_due(self, *, again: bool = True) -> None:
        """Start the jobs that are due. Without `again`, skip the tasks that have already run."""
        now = self._clock()
        for name, job in (await self._survey(now)).items():
            is_wanted = again or (name.startswith("Task") and name not in self._ran)
            if is_wanted and name not in self._running and not self._is_resting(name, now):
                self._running[name] = asyncio.create_task(self._guarded(name, job), name=name)

    async def run_due(self) -> None:
        """Run every job that is due, once."""
        self._ran.clear()
        try:
            await self.start_due()
            count = 0
            # A task may have waited for tokens that a run which has now ended was holding.
            while await self._all_ended() > count:
                count = len(self._ran)
                await self.start_due(again=False)
        finally:
            await self.stop()

    async def stop(self) -> None:
        running = list(self._running.values())
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        self._running.clear()

    async def _all_ended(self) -> int:
        if self._running:
            await asyncio.wait(list(self._running.values()))
        return len(self._ran)

    async def _survey(self, now: datetime) -> dict[str, Job]:
        """Find the jobs that are due. All reading is done here, so a pass needs one thread call."""
        jobs: dict[str, Job] = {}
        news: list[Event] = []
        problems: dict[str, list[str]] = {}

        def look() -> None:
            jobs.update({c.name: partial(self._do, c) for c in maintenance_jobs(self._store)})
            if not self._store.settings.value(BACKGROUND):
                return
            finders = {"The schedule": self._tasks, "Proactive messages": self._messages}
            for name, find in finders.items():
                try:
                    problems[name] = find(now, jobs, news)
                except Exception as error:
                    problems[name], self.has_failed = [f"{name}: {describe(error)}"], True
            if self._store.data_dir.is_dir():
                jobs["Memory formation"] = self._form_memories

        await asyncio.to_thread(look)
        for event in news:
            self._report(event)
        for name, texts in problems.items():
            self._tell_once(name, texts)
        return jobs

    def _tasks(self, now: datetime, jobs: dict[str, Job], news: list[Event]) -> list[str]:
        scheduler = self._store.scheduler
        for run in scheduler.catch_up(now):
            news.append(run_event(run))
            with suppress(StoreError):  # It may have died before it had a session.
                self._store.sessions.set_status(run.session_id, "interrupted")
        for task in scheduler.due(now):
            if not scheduler.is_running(task.id):
                jobs[f"Task {task.id}"] = partial(self._run_task, task.id)
        problems = list(map(str, scheduler.problems()))
        if unknown_zone := self._store.profile.zone_problem():
            problems.append(str(unknown_zone))
        return problems

    def _messages(self, now: datetime, jobs: dict[str, Job], news: list[Event]) -> list[str]:
        blocker = self._messenger.blocker(now)
        if self._messenger.has_work(now):
            jobs["A proactive message"] = self._messenger.work
        return [f"Proactive messages: {blocker}"] if blocker else []

    async def _run_task(self, task_id: str) -> None:
        async with self._places:
            run = await self._runner.run_due(task_id)
        if run:
            self._ran.add(f"Task {task_id}")
            event = run_event(run)
            # Report a task that keeps failing for the same reason only once.
            if self._are_new(f"Run {task_id}", [event.text]) or not event.is_problem:
                self._report(event)

    async def _form_memories(self) -> None:
        for event in await form_due(self._store, self._clock(), self._runner.model):
            self._report(event)

    async def _do(self, job: MaintenanceJob) -> None:
        self._rests[job.name] = (now := self._clock(), job.every)
        if news := await job.run(self._store, now):
            self._report(Event(news))

    async def _guarded(self, name: str, job: Job) -> None:
        try:
            await job()
            self._told.pop(name, None)
        except Exception as error:
            self.has_failed = True
            if not self._is_resting(name, now := self._clock()):
                self._rests[name] = (now, _AFTER_A_FAILURE)
            self._tell_once(name, [f"{name} failed: {describe(error)}"])
        finally:
            del self._running[name]

    def _is_resting(self, name: str, now: datetime) -> bool:
        since, length = self._rests.get(name, (now, timedelta()))
        return since <= now < since + length  # If the clock was set back, stop waiting.

    def _tell_once(self, name: str, problems: list[str]) -> None:
        for text in self._are_new(name, problems):
            self._report(Event(text, is_problem=True))

    def _are_new(self, name: str, texts: list[str]) -> list[str]:
        told, self._told[name] = self._told.get(name, set()), set(texts)
        return [text for text in texts if text not in told]
