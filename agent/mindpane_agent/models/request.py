"""What goes to a model and what comes back, in our own terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mindpane_store import Message, ToolCall

_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    """`messages` have the roles user and assistant. Each tool call carries its own result."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    max_tokens: int | None = None


@dataclass(frozen=True)
class Reply:
    """`tokens` counts input and output: the server's figure, or else our estimate."""

    text: str
    calls: tuple[ToolCall, ...]
    tokens: int
    hit_length_limit: bool = False


def estimate_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // _BYTES_PER_TOKEN)


def clip_to_tokens(text: str, tokens: int) -> str:
    size = max(tokens, 0) * _BYTES_PER_TOKEN
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def message_tokens(message: Message) -> int:
    calls = (call.name + call.arguments + call.result for call in message.tool_calls)
    return 4 + estimate_tokens(message.content) + sum(map(estimate_tokens, calls))


def tool_tokens(tool: ToolSpec) -> int:
    return estimate_tokens(f"{tool.name}{tool.description}{tool.parameters}")


def request_tokens(request: Request) -> int:
    parts = [*map(message_tokens, request.messages), *map(tool_tokens, request.tools)]
    return estimate_tokens(request.system) + sum(parts)
