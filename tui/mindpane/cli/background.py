"""`tick` and `daemon`: background work with no app."""

from __future__ import annotations

import asyncio
import signal
import sys
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

from mindpane.cli.base import command, fail, global_option, open_store
from mindpane.cli.printing import note, say, say_json
from mindpane.presentation.sanitize import one_line
from mindpane_store import Store

if TYPE_CHECKING:
    from mindpane_agent.events import Event

Result = TypeVar("Result")
_AUTHOR = "background"


@command()
def tick() -> None:
    """Do all background work that is due, once, and exit.

    Made for cron: it prints nothing when there is nothing to tell. Any number of ticks, daemons
    and apps can run at once, and each job still runs once. A task's failure goes to the run log;
    the exit status is 1 only if a job could not be done at all.
    """
    from mindpane_agent.background import loop
    from mindpane_agent.background.status import note_tick

    store, events = open_store(_AUTHOR), []
    _say_if_off(store)
    if not sys.stderr.isatty():  # A tick typed by hand does not show that ticks are scheduled.
        note_tick(store)

    def report(event: Event) -> None:
        events.append(asdict(event))
        if not global_option("json"):
            (note if event.is_problem else say)(one_line(event.text, 2000))

    went_well = until_stopped(lambda: loop.tick(store, report, **_options(store)))
    if global_option("json"):
        say_json(events)
    if not went_well:
        fail("stopped by a signal." if went_well is None else "some work could not be done.")


@command()
def daemon() -> None:
    """Keep doing background work until stopped.

    It logs to standard error. On SIGTERM or Ctrl+C it records any run under way as interrupted,
    stops its MCP servers and exits with status 0.
    """
    from mindpane_agent.background import loop

    store = open_store(_AUTHOR)

    def log(text: str) -> None:
        note(f"{store.now():%Y-%m-%d %H:%M:%S} {one_line(text, 2000)}")

    def report(event: Event) -> None:
        log(f"problem: {event.text}" if event.is_problem else event.text)

    async def work() -> None:
        log(f"Running background work for {store.data_dir}.")
        _say_if_off(store)
        await loop.run_daemon(store, report, **_options(store))

    until_stopped(work)
    log("Stopped.")


def until_stopped(work: Callable[[], Awaitable[Result]]) -> Result | None:
    """Run `work` until it ends or a signal cancels it. Return None if it was cancelled."""

    async def guarded() -> Result | None:
        task = asyncio.ensure_future(work())

        def stop() -> None:
            if not task.cancelling():  # A second signal must not cut the clean-up short.
                task.cancel()

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # A signal that is ignored, as under nohup, stays ignored.
            if signal.getsignal(number) is not signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stop)
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    return asyncio.run(guarded())


def _options(store: Store) -> dict[str, Any]:
    project = store.project_dir if global_option("project") else None
    return {"model_name": global_option("model"), "project": project}


def _say_if_off(store: Store) -> None:
    from mindpane_agent.background.status import unattended_line
    from mindpane_store.state.config.known_settings import BACKGROUND

    if not store.settings.value(BACKGROUND):
        note(unattended_line(store))
