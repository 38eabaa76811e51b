"""Our messages as pydantic-ai's, with the reasoning and signatures that a provider needs back.

`provider_data` holds a response's parts without their text and arguments. Those are in the message
alone, so that what the user sees is what is sent.
"""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, cast

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from mindpane_agent.models.request import Request
from mindpane_store import Message
from mindpane_store.text.parsing.json_document import json_value

_ORIGIN = ("kind", "model_name", "provider_name", "canonical_system")


def provider_data(response: ModelResponse) -> dict[str, Any] | None:
    """Return the reasoning and signatures to send back later, or None if there are none."""
    parts = [p for p in response.parts if isinstance(p, TextPart | ThinkingPart | ToolCallPart)]
    if not any(isinstance(part, ThinkingPart) or part.provider_details for part in parts):
        return None
    kept = []
    for part in parts:
        fields = asdict(part) | {"args": None, "citations": None}
        if isinstance(part, TextPart):
            fields |= {"content": "", "length": len(part.content)}
        kept.append({name: value for name, value in fields.items() if value is not None})
    data: dict[str, Any] = {name: getattr(response, name) for name in _ORIGIN} | {"parts": kept}
    return dict(json_value(data))


def history(request: Request, provider: str) -> Iterator[ModelMessage]:
    if request.system:
        yield ModelRequest([SystemPromptPart(request.system)])
    for number, message in enumerate(request.messages):
        if message.role != "assistant":
            yield ModelRequest([UserPromptPart(_with_images(message))])
            continue
        response = _restored(message, provider) or _plain(message, number)
        # Anthropic refuses a text block that is only white space.
        parts = [p for p in response.parts if not isinstance(p, TextPart) or p.content.strip()]
        yield replace(response, parts=parts)
        if calls := list(zip(response.tool_calls, message.tool_calls, strict=True)):
            yield ModelRequest([ToolReturnPart(c.name, c.result, p.tool_call_id) for p, c in calls])


def _with_images(message: Message) -> str | list[str | BinaryContent]:
    images = []
    for image in message.attachments:
        with suppress(ValueError):  # An edit of the file may have spoilt it.
            images.append(BinaryContent(b64decode(image.data), media_type=image.media_type))
    return [message.content, *images] if images else message.content


def _plain(message: Message, number: int) -> ModelResponse:
    calls = (
        ToolCallPart(call.name, call.arguments, f"call{number:03}{index:02}")
        for index, call in enumerate(message.tool_calls)
    )
    return ModelResponse([TextPart(message.content), *calls])


def _restored(message: Message, provider: str) -> ModelResponse | None:
    """Rebuild a provider's response, or return None if the data is another's or was edited."""
    data = message.provider_data or {}
    if data.get("provider_name") != provider:
        return None
    with suppress(ValueError, TypeError, KeyError):
        (response,) = ModelMessagesTypeAdapter.validate_python([data])
        text, calls = message.content, list(message.tool_calls)
        parts: list[ModelResponsePart] = []
        for part, fields in zip(response.parts, data["parts"], strict=True):
            if isinstance(part, TextPart):
                parts.append(replace(part, content=text[: fields["length"]]))
                text = text[fields["length"] :]
            elif isinstance(part, ToolCallPart) and calls:  # A cancelled turn made fewer calls.
                call = calls.pop(0)
                parts.append(
                    replace(cast(ToolCallPart, part), tool_name=call.name, args=call.arguments)
                )
            elif isinstance(part, ThinkingPart):
                parts.append(part)
        if isinstance(response, ModelResponse) and not calls:
            return replace(response, parts=[*parts, TextPart(text)])
    return None
