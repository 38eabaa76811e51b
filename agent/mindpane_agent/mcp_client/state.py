"""What is known of a server at one moment, and its row in `mcp-states.json`."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from mindpane_agent.models.request import ToolSpec
from mindpane_store import Store, StoreError
from mindpane_store.state.mcp.servers import McpServer
from mindpane_store.steering.mcp.sizes import ServerSize, ServerSizes
from mindpane_store.text.keys import pick
from mindpane_store.text.parsing.dates import iso, seconds_or_none
from mindpane_store.text.size import estimate_tokens

# Each write is kept in the file's history, so a check that finds nothing new is seldom written.
_RESTAMP_SECONDS = 15 * 60


class Status(StrEnum):
    READY = "ready"
    CONNECTING = "connecting"
    FAILED = "failed"
    DISCONNECTED = "disconnected"


class SignInNeededError(StoreError):
    """The server wants a sign-in, which only the user can complete, so it is not retried."""


class Resource(NamedTuple):
    """A server's resource. The `uri` of a template has `{parts}` to fill in."""

    name: str
    description: str
    uri: str


class ServerPrompt(NamedTuple):
    """A server's prompt. `arguments` are in its order, each with whether it is required."""

    name: str
    description: str
    arguments: tuple[tuple[str, bool], ...] = ()


class ServerState(NamedTuple):
    """A server's state. `tools` is all that it listed, and `stderr` is its latest output."""

    status: Status = Status.DISCONNECTED
    tools: tuple[ToolSpec, ...] = ()
    error: str = ""
    stderr: str = ""
    connected_at: datetime | None = None
    checked_at: datetime | None = None
    instructions: str = ""
    resources: tuple[Resource, ...] = ()
    prompts: tuple[ServerPrompt, ...] = ()


def record_state(store: Store, name: str, state: ServerState) -> None:
    """Bring the row up to date. It is compared with the file, which other processes write too."""
    fields: dict[str, Any] = {
        "name": name,
        "connected": state.status is Status.READY,
        "status": state.status.value,
        "toolCount": len(state.tools),
        "errorMessage": state.error,
    }
    with store.warn_on_failure():
        entry = store.mcp_states.get(name)
        row = entry.value if entry else {}
        stamped = seconds_or_none(pick(row, "lastHealthCheck")) or 0
        aged = state.checked_at and datetime.now(UTC).timestamp() - stamped > _RESTAMP_SECONDS
        if aged or any(pick(row, key) != value for key, value in fields.items()):
            times = {"connectedAt": state.connected_at, "lastHealthCheck": state.checked_at}
            store.mcp_states.set(name, fields | {k: iso(t) for k, t in times.items() if t})


def record_size(store: Store, server: McpServer, state: ServerState) -> None:
    """Note how many tokens a server's tools and instructions take, for the account of context."""
    if state.status is Status.READY:
        specs = {tool.name: json.dumps(asdict(tool), ensure_ascii=False) for tool in state.tools}
        tools = {name: estimate_tokens(spec) for name, spec in specs.items()}
        ServerSizes(store).put(server, ServerSize(tools, estimate_tokens(state.instructions)))


def remove_server(store: Store, name: str) -> None:
    """Remove a definition, and the row that describes it."""
    store.mcp.remove(name)
    forget_state(store, name)


def forget_state(store: Store, name: str) -> None:
    with store.warn_on_failure():
        if store.mcp_states.get(name):
            store.mcp_states.delete(name)
