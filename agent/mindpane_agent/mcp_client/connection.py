"""Keep one server connected: connect, watch its health, and try again with back-off."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from mindpane_agent.mcp_client.launch import Launch
from mindpane_agent.mcp_client.state import (
    ServerState,
    SignInNeededError,
    Status,
    record_size,
    record_state,
)
from mindpane_agent.mcp_client.timing import Timing
from mindpane_agent.models.request import ToolSpec
from mindpane_store import Store, StoreError
from mindpane_store.state.mcp.servers import McpServer

if TYPE_CHECKING:
    from mindpane_agent.mcp_client.session import McpSession

_OUTPUT_DELAY_SECONDS = 1  # However much a server writes, it is passed on only this often.


class Connection:
    """A connection to one server. It starts at once, so the caller must have checked approval.

    `settled` is set when the first attempt has ended, either way.
    """

    def __init__(
        self,
        store: Store,
        server: McpServer,
        timing: Timing,
        on_change: Callable[[], None],
        *,
        is_ours: bool = True,
    ) -> None:
        self._is_ours = is_ours  # Another agent's server has no row in `mcp-states.json`.
        self.server, self.state = server, ServerState(Status.CONNECTING)
        self.settled, self._stopping = asyncio.Event(), asyncio.Event()
        self._store, self._timing, self._on_change = store, timing, on_change
        self._session: McpSession | None = None
        self._output_timer: asyncio.TimerHandle | None = None
        self._faults: dict[str, str] = {}  # Already reported to the user.
        self._recording = threading.Lock()
        self._task = asyncio.create_task(self._keep_up(), name=f"MCP server {server.name}")

    def session(self) -> McpSession:
        if self._session is None or self.state.status is not Status.READY:
            raise StoreError(f"the server {self.server.name!r} is not connected", self.state.error)
        return self._session

    async def stop(self) -> None:
        """Disconnect, and wait until the server's processes are gone."""
        self._stopping.set()
        if self._session:
            self._session.close()
        await asyncio.wait([self._task])

    async def _keep_up(self) -> None:
        delay = self._timing.first_retry
        try:
            await asyncio.to_thread(self._record)
            while not self._stopping.is_set():
                started = time.monotonic()
                if isinstance(await self._attempt(), SignInNeededError):
                    delay = min(delay, self._timing.health)  # The user may do so at any moment.
                # A server that crashes soon after each start keeps backing off.
                if time.monotonic() - started > self._timing.connect + self._timing.health:
                    delay = self._timing.first_retry
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), delay)
                delay = min(delay * 2, self._timing.longest_retry)
        finally:
            self.settled.set()
            if self.state.status is not Status.FAILED:
                await self._become(self.state._replace(status=Status.DISCONNECTED))

    async def _attempt(self) -> Exception | None:
        try:
            self._session = await self._new_session()
            if not self._stopping.is_set():
                await self._session.run(partial(self._on_tools, self._session))
        except Exception as error:  # Nobody awaits this task, so no failure may leave it.
            now, cause = datetime.now(UTC), str(error) or type(error).__name__
            await self._become(ServerState(Status.FAILED, (), cause, self._tail(), checked_at=now))
            return error
        return None

    async def _new_session(self) -> McpSession:
        await asyncio.to_thread(import_module, "mindpane_agent.mcp_client.session")
        from mindpane_agent.mcp_client.oauth import SignIn
        from mindpane_agent.mcp_client.session import McpSession

        launch = Launch(self.server, self._store)
        return McpSession(launch, SignIn(self._store, launch), self._timing, self._on_output)

    def _tail(self) -> str:
        return self._session.stderr_tail() if self._session else ""

    async def _on_tools(self, session: McpSession, tools: tuple[ToolSpec, ...]) -> None:
        for name, fault in sorted(session.faults.items() - self._faults.items()):
            if self.server.allows(name):
                about = f"the tool {name[:80]!r} of the MCP server {self.server.name!r}"
                self._store.warn(StoreError(f"{about} {fault}"))
        self._faults = session.faults
        now, tail = datetime.now(UTC), self._tail()
        since = self.state.connected_at or now
        offers = session.instructions, session.resources, session.prompts
        await self._become(ServerState(Status.READY, tools, "", tail, since, now, *offers))

    async def _become(self, state: ServerState) -> None:
        old, self.state = self.state, state
        if state != old._replace(checked_at=state.checked_at):
            self._on_change()
        await asyncio.to_thread(self._record)
        self.settled.set()

    def _record(self) -> None:
        # A cancelled wait leaves its thread running. Whichever is last writes the latest state.
        with self._recording:
            record_size(self._store, self.server, self.state)
            if self._is_ours:
                record_state(self._store, self.server.name, self.state)

    def _on_output(self) -> None:
        if self._output_timer is None:
            loop = asyncio.get_running_loop()
            self._output_timer = loop.call_later(_OUTPUT_DELAY_SECONDS, self._show_output)

    def _show_output(self) -> None:
        self._output_timer = None
        if not self._stopping.is_set() and (tail := self._tail()) != self.state.stderr:
            self.state = self.state._replace(stderr=tail)
            self._on_change()


async def check_server(
    store: Store, server: McpServer, timing: Timing, *, is_ours: bool = True
) -> ServerState:
    """Connect once, list the tools and disconnect."""
    connection = Connection(store, server, timing, lambda: None, is_ours=is_ours)
    try:
        await connection.settled.wait()
        return connection.state
    finally:
        await connection.stop()
