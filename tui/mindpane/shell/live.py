"""What runs beside the screen: the watchers, the MCP servers and the background loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from textual.app import App

from mindpane.runtime.messages import FilesChanged, Notice
from mindpane.runtime.services import Services
from mindpane.runtime.tuning import preload
from mindpane.runtime.workers import reporting_errors
from mindpane_agent.events import Event
from mindpane_store import StoreError
from mindpane_store.files.kinds import FileEvent, Kind

_MODULES = (
    "mindpane.shell.running",
    "mindpane_agent.chat.server_prompts",
    "mindpane_agent.background.loop",
    "mindpane.widgets.markdown",
    "mindpane.panes.memory.pane",
    "mindpane.panes.sessions.pane",
)


class Live:
    def __init__(self, app: App[Any], services: Services, show_running: Callable[[], None]) -> None:
        self._app, self._services, self._show_running = app, services, show_running
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._tasks: list[asyncio.Task[None]] = []
        self._servers_changed, self._logs_changed = asyncio.Event(), asyncio.Event()
        self._unapproved: list[str] = []
        self.is_watching = False

    def start(self) -> None:
        self._services.on_mcp_change = self._hub_changed
        self._watcher.start()
        self._tasks.append(asyncio.create_task(self._run()))

    async def stop(self) -> None:
        """Stop everything, and return once no child process and no watcher is left."""
        self._stop.set()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._watcher.is_alive():
            await asyncio.to_thread(self._watcher.join, 5)

    def files_changed(self, changes: set[FileEvent]) -> None:
        if not changes or any(kind is Kind.MCP and path.suffix for kind, path in changes):
            self._servers_changed.set()
        if not changes or any(kind is Kind.SESSIONS for kind, _ in changes):
            self._logs_changed.set()

    def _watch(self) -> None:
        try:
            for batch in self._services.store.follow(self._stop):
                self.is_watching = True
                self._post(batch)
                if not batch or any(kind is Kind.SETTINGS for kind, _ in batch):
                    self._offer_to_approve()
        except (StoreError, OSError) as error:
            self._app.post_message(Notice(f"Live reload has stopped: {error}", "error"))
        self.is_watching = False
        self._post(set())

    def _offer_to_approve(self) -> None:
        store = self._services.store
        with suppress(StoreError):  # Running a hook reports this error.
            if not store.settings.commands():
                return
            from mindpane_agent.tools.hooks import awaiting_approval

            if names := ", ".join(command.name for command in awaiting_approval(store)):
                text = f"Waiting for your approval: {names}."
                holds = partial(awaiting_approval, store)
                self._app.post_message(
                    Notice(text, "warning", "/hooks approve", "Review", "hooks", holds)
                )

    def _post(self, changes: set[FileEvent]) -> None:
        if not self._stop.is_set():
            self._app.post_message(FilesChanged(changes))

    async def _run(self) -> None:
        await asyncio.to_thread(preload, *_MODULES)
        from mindpane.shell.running import follow_running
        from mindpane_agent.background.loop import run_forever

        services = self._services
        following = follow_running(self._app, services, self._logs_changed, self._show_running)
        self._tasks.append(asyncio.create_task(following))
        loop = run_forever(services.store, self._report, services.model, services.mcp_tools)
        self._tasks.append(asyncio.create_task(reporting_errors(self._app, loop)))
        async with services.hub as hub:
            while await self._servers_changed.wait():
                self._servers_changed.clear()
                await reporting_errors(self._app, hub.refresh())

    def _hub_changed(self) -> None:
        self._post({FileEvent(Kind.MCP, self._services.store.data_dir)})
        if (names := self._services.hub.waiting_for_approval()) != self._unapproved:
            self._unapproved = names
            text = f"MCP servers wait for your approval: {', '.join(names)}." if names else ""
            self._app.post_message(Notice(text, "information", "/mcp", "Review", "mcp"))

    def _report(self, event: Event) -> None:
        self._app.post_message(Notice.of(event))
