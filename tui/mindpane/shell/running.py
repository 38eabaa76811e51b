"""Follow the running sessions, and tell the user once when one starts to wait."""

import asyncio
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from textual.app import App

from mindpane.presentation.sanitize import one_line
from mindpane.presentation.session_facts import state_text
from mindpane.runtime.messages import Notice
from mindpane.runtime.services import Services
from mindpane_store import StoreError
from mindpane_store.activity.running.running import Run
from mindpane_store.model.running import WAITING, WORKING
from mindpane_store.state.config.known_settings import WHEN_WAITING
from mindpane_store.system import notification_command

# A process's end raises no file event, and neither does a command that fails to begin.
_POLL_SECONDS, _QUICK_POLL_SECONDS = 1.4, 0.25


async def follow_running(
    app: App[Any], services: Services, logs_changed: asyncio.Event, show: Callable[[], None]
) -> None:
    """Keep `services.runs` and `services.context_shares` current, and call `show` on a change."""
    running = await asyncio.to_thread(lambda: services.store.running)
    statuses, sources, is_stale = None, [], True
    while True:
        with suppress(StoreError):  # The Sessions pane reports a broken catalogue or source.
            if is_stale := is_stale or logs_changed.is_set():
                logs_changed.clear()
                sources = await asyncio.to_thread(services.store.sources.list)
            latest = await asyncio.to_thread(running.statuses, sources) if sources else []
            if latest != statuses or (latest and is_stale):
                # A second look could see a state that passes, which no later poll would correct.
                found = await asyncio.to_thread(running.sessions, latest)
                before, runs = services.runs, {run.session.id: run for run in found}
                may_ring, statuses, services.runs = statuses is not None, latest, runs
                if runs != before:
                    show()
                    await _announce(app, services, before, may_ring=may_ring)
                    # The states go first, because the first share loads the list of models.
                    for name in (name for name in runs if runs[name] != before.get(name)):
                        share = await asyncio.to_thread(running.context_share, runs[name])
                        if share != services.context_shares.get(name):
                            services.context_shares[name] = share
                            show()
            is_stale = False  # Not after an error, such as a busy catalogue.
        may_wait = any(s.state == WORKING and s.since for _, s in services.runs.values())
        await asyncio.sleep(_QUICK_POLL_SECONDS if may_wait else _POLL_SECONDS)


async def _announce(
    app: App[Any], services: Services, before: dict[str, Run], *, may_ring: bool
) -> None:
    waiting = {name: run for name, run in services.runs.items() if run.session.state == WAITING}
    waited = {name for name, run in before.items() if run.session.state == WAITING}
    for name in waited - waiting.keys():
        app.post_message(Notice("", topic=f"waiting {name}"))
    for name, (row, status) in waiting.items():
        if not may_ring or (name in waited and before[name].status.since == status.since):
            continue
        text = f"“{one_line(row.title, 40)}” is {one_line(state_text(row), 40)}"
        app.post_message(Notice(text, "warning", f"/running {name}", "Go to it", f"waiting {name}"))
        alert = await asyncio.to_thread(services.store.settings.value, WHEN_WAITING)
        if alert == "ring" or (alert == "notify" and not await asyncio.to_thread(_notify, text)):
            app.bell()


def _notify(text: str) -> bool:
    """Show a notification on the desktop. Return False if there is no way to."""
    with suppress(OSError, subprocess.SubprocessError):
        command = notification_command("mindpane", text)
        subprocess.run(command, input=b"", capture_output=True, timeout=3, check=True)
        return True
    return False
