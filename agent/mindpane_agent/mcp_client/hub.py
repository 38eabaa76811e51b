"""All of a data folder's MCP servers: which are connected, and the tools that they offer."""

from __future__ import annotations

import asyncio
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from mindpane_agent.mcp_client.approval import ServerApprovals
from mindpane_agent.mcp_client.connection import Connection
from mindpane_agent.mcp_client.state import ServerState, Status, forget_state
from mindpane_agent.mcp_client.timing import Timing, configured_timing
from mindpane_agent.tools.tool import Tool
from mindpane_store import Store, StoreError
from mindpane_store.state.mcp.servers import McpServer

if TYPE_CHECKING:
    from mindpane_agent.mcp_client.session import McpSession

_APPROVAL_POLL_SECONDS = 1
_LOADING_SECONDS = 10  # For the SDK's import and a clean-up, which no deadline covers.
OWN_NAMES = frozenset(
    {
        "append_project_memory",
        "append_system_context",
        "load_skill",
        "propose_task",
        "read_project_memory",
        "search",
    }
)
_LONGEST_NAME = 64


class _Definition(NamedTuple):
    server: McpServer
    fingerprint: str
    approved: bool


class McpHub:
    """The MCP connections. Inside `async with`, each enabled and approved server stays connected.

    The plain methods are safe in any thread. `on_change` is called in the hub's event loop.
    """

    def __init__(
        self,
        store: Store,
        on_change: Callable[[], None] = lambda: None,
        timing: Timing | None = None,
    ) -> None:
        self.approvals = ServerApprovals(store)
        self._store, self._given_timing, self._timing = store, timing, timing or Timing()
        self._on_change = on_change
        self._approval_watch: asyncio.Task[None] | None = None
        self._open, self._changing = False, asyncio.Lock()
        self._closing: set[Connection] = set()
        self._checking: set[Connection] = set()
        self._tested: dict[str, ServerState] = {}
        # Other threads read these, so each is replaced whole and never changed.
        self._defined: dict[str, _Definition] = {}
        self._connections: dict[str, Connection] = {}
        self._offered: dict[tuple[str, str], Tool] = {}

    async def __aenter__(self) -> Self:
        self._open = True
        await self.refresh()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._open = False
        if self._approval_watch:
            self._approval_watch.cancel()
        self._closing |= self._checking
        await self._disconnect(list(self._connections))

    async def refresh(self, reconnect: str | None = None) -> None:
        """Match the connections to the definitions and approvals, unless a file is broken."""
        async with self._changing:
            try:
                defined = await asyncio.to_thread(self._read)
            except StoreError as problem:
                self._store.warn(problem)
                return
            old, self._defined = self._defined, defined
            wanted = {n: d for n, d in defined.items() if d.server.enabled and d.approved}
            same = {n for n in wanted if n in old and old[n].fingerprint == wanted[n].fingerprint}
            removed = self._connections.keys() - defined.keys()
            await self._disconnect(self._connections.keys() - (same - {reconnect}))
            for name in removed:
                await asyncio.to_thread(forget_state, self._store, name)
            if self._open:
                self._connections = self._connections | {
                    name: Connection(self._store, entry.server, self._timing, self._changed)
                    for name, entry in wanted.items()
                    if name not in self._connections
                }
                if self.waiting_for_approval() and not self._approval_watch:
                    self._approval_watch = asyncio.create_task(self._watch_approvals())
            self._changed()

    async def settled(self) -> None:
        """Wait until each server's first attempt has ended, or has had more than its time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._timing.connect + _LOADING_SECONDS):
                for connection in self._connections.values():
                    await connection.settled.wait()

    async def test(self, server: McpServer) -> ServerState:
        """Approve a server and connect afresh. Disconnect again if it is disabled."""
        await asyncio.to_thread(self.approvals.grant, server)
        await self.refresh(reconnect=server.name)
        if connection := self._connections.get(server.name):
            await connection.settled.wait()
            return connection.state
        fingerprint = self.approvals.fingerprint(server)
        state = self._tested[fingerprint] = await self._check(server, self._timing, is_ours=True)
        self._changed()
        return state

    async def test_other(self, server: McpServer) -> ServerState:
        """Connect once to another agent's server, which the user has approved."""
        timing = self._given_timing or await asyncio.to_thread(configured_timing, self._store)
        return await self._check(server, timing, is_ours=False)

    async def _check(self, server: McpServer, timing: Timing, *, is_ours: bool) -> ServerState:
        """Connect once. If the caller is cancelled, the hub's end still waits for the process."""
        one = Connection(self._store, server, timing, lambda: None, is_ours=is_ours)
        self._checking.add(one)
        try:
            await one.settled.wait()
            return one.state
        finally:
            await one.stop()
            self._checking.discard(one)

    async def call(self, server: str, tool: str, arguments: dict[str, Any]) -> str:
        """Call a tool by its server's name for it. Permission is the caller's business."""
        return await self.session(server).call(tool, arguments)

    def session(self, server: str) -> McpSession:
        if server not in self._connections:
            raise StoreError(f"the server {server!r} is not connected", "Enable and approve it.")
        return self._connections[server].session()

    def enabled(self) -> list[str]:
        return [name for name, entry in self._defined.items() if entry.server.enabled]

    def tools(self) -> list[Tool]:
        return list(self._offered.values())

    def tool(self, server: str, name: str) -> Tool | None:
        """Return a server's tool as a model sees it, or None if it is off or unreachable."""
        return self._offered.get((server, name))

    def state(self, name: str) -> ServerState:
        """Return a server's state; for one that is not kept connected, that of its last test."""
        if connection := self._connections.get(name):
            return connection.state
        defined = self._defined.get(name)
        state = self._tested.get(defined.fingerprint if defined else "", ServerState())
        return state if state.error else state._replace(status=Status.DISCONNECTED)

    def counts(self) -> tuple[int, int]:
        """Return how many servers are ready, and how many are enabled."""
        ready = sum(c.state.status is Status.READY for c in self._connections.values())
        return ready, len(self.enabled())

    def waiting_for_approval(self) -> list[str]:
        return [name for name, d in self._defined.items() if d.server.enabled and not d.approved]

    def _read(self) -> dict[str, _Definition]:
        servers, approvals = self._store.mcp.list(), self.approvals
        if servers:
            self._timing = self._given_timing or configured_timing(self._store)
        return {s.name: _Definition(s, approvals.fingerprint(s), approvals.has(s)) for s in servers}

    async def _watch_approvals(self) -> None:
        """Poll the approvals, which another process may change and no watcher covers."""
        while waiting := [self._defined[name].server for name in self.waiting_for_approval()]:
            if await asyncio.to_thread(any, map(self.approvals.has, waiting)):
                await self.refresh()
            await asyncio.sleep(_APPROVAL_POLL_SECONDS)
        self._approval_watch = None

    async def _disconnect(self, names: Iterable[str]) -> None:
        """Disconnect these servers, and wait for any that a cancelled call left closing."""
        self._closing |= {self._connections[name] for name in names}
        self._connections = {n: c for n, c in self._connections.items() if c not in self._closing}
        self._offer()
        closing = set(self._closing)
        await asyncio.shield(asyncio.gather(*(connection.stop() for connection in closing)))
        self._closing -= closing

    def _offer(self) -> None:
        specs = {
            (name, spec.name): spec
            for name, connection in sorted(self._connections.items())
            for spec in connection.state.tools
            if self._defined[name].server.allows(spec.name)
        }
        offered = {}
        for (server, tool), name in model_names(list(specs)).items():
            spec, fingerprint = specs[server, tool], f"{self._defined[server].fingerprint} {tool}"
            run = partial(self._call_offered, server, tool, fingerprint)
            offered[server, tool] = Tool(
                name,
                spec.description,
                spec.parameters,
                run,
                fingerprint=fingerprint,
                server=server,
                instructions=self._connections[server].state.instructions,
            )
        self._offered = offered

    async def _call_offered(
        self, server: str, tool: str, fingerprint: str, arguments: dict[str, Any]
    ) -> str:
        """Call a tool if it is still on offer, since the user may switch it off during a turn."""
        current = self.tool(server, tool)
        if current is None or current.fingerprint != fingerprint:
            raise StoreError(f"{tool} of the server {server!r} is no longer available")
        return await self.call(server, tool, arguments)

    def _changed(self) -> None:
        self._offer()
        if self._open:
            self._on_change()


def model_names(tools: Sequence[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """Give each (server, tool) a valid, unique name. Only a clash adds the server's name."""
    wanted = Counter(_valid(tool) for _, tool in tools)
    plain = {name for name, count in wanted.items() if count == 1} - OWN_NAMES
    names, taken = {}, plain | OWN_NAMES
    for server, tool in tools:
        name = _valid(tool)
        if name not in plain:
            name = _valid(f"{server}__{tool}")
            while name in taken:
                digest = hashlib.sha256(ascii((server, tool, name)).encode()).hexdigest()[:8]
                name = f"{name[: _LONGEST_NAME - 9]}_{digest}"
            taken.add(name)
        names[server, tool] = name
    return names


def _valid(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME] or "tool"
