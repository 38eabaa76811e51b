"""What goes to a model and what comes back, in our own terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mindpane_store import Message, StoreError, ToolCall, Usage
from mindpane_store.text.size import BYTES_PER_TOKEN
from mindpane_store.text.size import estimate_tokens as estimate_tokens

_MOST_NAMED = 20
_IMAGE_TOKENS = 1000  # Providers scale an image down, to about this.


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    """A model request. Messages are the user's or assistant's; each tool call has its result."""

    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    max_tokens: int | None = None
    reasoning: str = "default"
    schema: dict[str, Any] | None = None  # The JSON Schema of a structured answer.


@dataclass(frozen=True)
class Thought:
    """A piece of the model's reasoning."""

    piece: str


@dataclass(frozen=True)
class Reply:
    """A model's reply. `tokens` counts input and output: the server's figure, or our estimate.

    With a `failure`, the reply did not reach its end, and its calls must not be made.
    """

    text: str
    calls: tuple[ToolCall, ...]
    tokens: int
    usage: Usage | None = None
    provider_data: dict[str, Any] | None = None
    failure: StoreError | None = None


def clip_to_tokens(text: str, tokens: int) -> str:
    size = max(tokens, 0) * BYTES_PER_TOKEN
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def message_tokens(message: Message) -> int:
    calls = (call.name + call.arguments + call.result for call in message.tool_calls)
    unwritten = reasoning_tokens(message) + _IMAGE_TOKENS * len(message.attachments)
    return 4 + sum(map(estimate_tokens, (message.content, *calls))) + unwritten


def reasoning_tokens(message: Message) -> int:
    goes_back = "provider_name" in (message.provider_data or {})
    return estimate_tokens(message.reasoning) if goes_back else 0


def tool_tokens(tool: ToolSpec) -> int:
    return estimate_tokens(f"{tool.name}{tool.description}{tool.parameters}")


def named_tools(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"the {'tools' if names[1:] else 'tool'} {', '.join(names[:_MOST_NAMED])}{more}"


def request_tokens(request: Request) -> int:
    parts = [*map(message_tokens, request.messages), *map(tool_tokens, request.tools)]
    return estimate_tokens(request.system) + sum(parts)
