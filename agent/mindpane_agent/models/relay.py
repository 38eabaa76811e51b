"""Pass a Chat Completions request on as it is, so that nothing is lost in translation."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_agent.models.connection import calling, openai_client
from mindpane_store import InvalidValueError
from mindpane_store.text.parsing.json_document import json_value

Json = dict[str, Any]

_PATH = "/chat/completions"
# Anthropic's Chat Completions endpoint accepts these, and then ignores them.
_IGNORED_BY_ANTHROPIC = (
    "audio",
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "prediction",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "seed",
    "top_logprobs",
)
_PARTS_IGNORED_BY_ANTHROPIC = ("file", "input_audio")


def refuse_what_is_ignored(config: ModelConfig, request: Json) -> None:
    if config.provider != "anthropic":
        return
    ignored = [
        name
        for name in _IGNORED_BY_ANTHROPIC
        if request.get(name) and request[name] != {"type": "text"}
    ]
    ignored += (
        f"{part['type']} parts"
        for message in request["messages"]
        if isinstance(message.get("content"), list)
        for part in message["content"]
        if isinstance(part, dict) and part.get("type") in _PARTS_IGNORED_BY_ANTHROPIC
    )
    if ignored:
        cause = f"{config.name} would ignore {', '.join(dict.fromkeys(ignored))}"
        raise InvalidValueError(cause, "Leave that out, or configure another model.")


async def relay(config: ModelConfig, request: Json) -> AsyncGenerator[Json]:
    """Yield each chunk if the request asks for a stream, or else the one completion."""
    body = request | {"model": config.model_name}
    async with calling(config) as key:
        client = await asyncio.to_thread(openai_client, config, key)
        from openai import AsyncStream

        async with client:
            if not request.get("stream"):
                yield _checked(await client.post(_PATH, body=body, cast_to=object), config)
                return
            finished = False
            async with await client.post(
                _PATH, body=body, cast_to=object, stream=True, stream_cls=AsyncStream[object]
            ) as chunks:
                async for raw in chunks:
                    chunk = _checked(raw, config)
                    finished |= any(c.get("finish_reason") for c in chunk.get("choices") or ())
                    yield chunk
            if not finished:
                raise ModelError(f"the reply from {config.name} broke off", "Try again.")


def _checked(answer: Any, config: ModelConfig) -> Json:
    choices = (answer.get("choices") or []) if isinstance(answer, dict) else None
    if not isinstance(choices, list) or not all(isinstance(choice, dict) for choice in choices):
        cause = f"{config.name} did not answer with a chat completion"
        raise ModelError(cause, "Check that the endpoint is OpenAI-compatible.")
    return dict(json_value(answer))
