"""Run background work in the app, in a daemon or once from cron."""

import asyncio
import time
from pathlib import Path

from mindpane_agent.background.jobs import Jobs
from mindpane_agent.background.schedule.runner import TaskRunner, Tools
from mindpane_agent.background.status import daemon_lease
from mindpane_agent.events import Report
from mindpane_agent.models.config import ModelChoice
from mindpane_store import Store

PASS_SECONDS = 2.0
FIRST_PASS_SECONDS = 3.0


async def run_forever(
    store: Store, report: Report, model: ModelChoice = None, more_tools: Tools = tuple
) -> None:
    """Run background work for the app until cancelled. `report` is called on the event loop."""
    await asyncio.sleep(FIRST_PASS_SECONDS)
    await _keep_going(store, Jobs(TaskRunner(store, model, more_tools), report))


async def run_daemon(
    store: Store, report: Report, *, model_name: str | None = None, project: Path | None = None
) -> None:
    """Run background work without the app. `project` is for tasks that record none."""
    lease = daemon_lease(store)

    async def take_over() -> None:
        while not lease.take():  # Another daemon holds the lease, and may stop before this one.
            await asyncio.sleep(5)

    waiting = None if lease.take() else asyncio.create_task(take_over())
    try:
        await _keep_going(
            store, Jobs(TaskRunner(store, model_name, default_project=project), report)
        )
    finally:
        if waiting:
            waiting.cancel()
        lease.release()


async def tick(
    store: Store, report: Report, *, model_name: str | None = None, project: Path | None = None
) -> bool:
    """Run every job that is due, once. Return False if one failed."""
    jobs = Jobs(TaskRunner(store, model_name, default_project=project), report)
    await asyncio.to_thread(_remember, store)
    await jobs.run_due()
    return not jobs.has_failed


async def _keep_going(store: Store, jobs: Jobs) -> None:
    is_known = False
    try:
        while True:
            is_known = is_known or await asyncio.to_thread(_remember, store)
            await jobs.start_due()
            # Wake in step with the wall clock, so that a task starts promptly on its minute.
            await asyncio.sleep(PASS_SECONDS - time.time() % PASS_SECONDS + 0.005)
    finally:
        await jobs.stop()


def _remember(store: Store) -> bool:
    """Record the project for backups if it has state, which cron's start folder does not."""
    has_state = store.project_folder.root.is_dir()
    if has_state:
        store.remember_project()
    return has_state
