"""A tool, ours or an MCP server's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from mindpane_agent.models.request import ToolSpec

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Tool(ToolSpec):
    """A tool. `run` returns text, and raises `StoreError` for a failure that the model sees.

    `read_only` is only for our own read-only tools, which run without asking. `fingerprint` is
    what an "always" is tied to: when it changes, the user is asked again. `preview` shows what
    a call would change; a tool that has one is confirmed each time. An MCP tool has its
    `server`, and the `instructions` that the server gives for all its tools.
    """

    run: Callable[[Arguments], Awaitable[str]]
    read_only: bool = False
    fingerprint: str = ""
    preview: Callable[[Arguments], str] | None = None
    server: str = ""
    instructions: str = ""


def text_parameters(**descriptions: str) -> dict[str, Any]:
    """Build the schema of a tool whose arguments are all required strings."""
    properties = {name: {"type": "string", "description": d} for name, d in descriptions.items()}
    return {"type": "object", "properties": properties, "required": list(descriptions)}
