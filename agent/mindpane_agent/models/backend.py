"""One request to a model, through pydantic-ai."""

import asyncio
import os
import re
import warnings
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast
from urllib.parse import urlsplit

import pydantic_ai
from pydantic_ai import messages as parts
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.ollama import OllamaProvider
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_ai.settings import ModelSettings, ThinkingEffort
from pydantic_ai.tools import ToolDefinition

from mindpane_agent.models.config import ModelConfig
from mindpane_agent.models.connection import anthropic_client, calling, openai_client
from mindpane_agent.models.errors import cut_short
from mindpane_agent.models.replay import history, provider_data
from mindpane_agent.models.request import Reply, Request, Thought, estimate_tokens, request_tokens
from mindpane_store import ToolCall, Usage
from mindpane_store.model.sessions.message import reasoning_alone
from mindpane_store.text.unicode import well_formed

pydantic_ai.BANNER_ENABLED = False
# The libraries' warnings are for programmers, and would land on the screen.
warnings.filterwarnings(
    "ignore", module=rf"(pydantic_ai|genai_prices|openai|anthropic|{__name__})\b"
)


async def stream(config: ModelConfig, request: Request) -> AsyncGenerator[str | Thought | Reply]:
    async with (
        _connected(config) as model,
        model_request_stream(
            model,
            list(history(request, model.system)),
            model_settings=_settings(request),
            model_request_parameters=_parameters(request, config, model),
        ) as response,
    ):
        async for event in response:
            if piece := _new_piece(event):
                yield piece
        reply = _reply(response.get(), config, request)
    yield reply


def _parameters(request: Request, config: ModelConfig, model: Model) -> ModelRequestParameters:
    if request.schema:
        # Small models manage a schema only when the server enforces it.
        native = config.provider != "anthropic" or model.profile.get("supports_json_schema_output")
        return ModelRequestParameters(
            output_mode="native" if native else "prompted",
            output_object=OutputObjectDefinition(request.schema, name=request.schema["title"]),
        )
    tools = [
        ToolDefinition(
            name=t.name,
            description=t.description,
            parameters_json_schema=t.parameters,
            strict=False,
        )
        for t in request.tools
    ]
    return ModelRequestParameters(function_tools=tools)


@asynccontextmanager
async def _connected(config: ModelConfig) -> AsyncIterator[Model]:
    async with calling(config) as key:
        build = _anthropic if config.provider == "anthropic" else _openai
        model, client = await asyncio.to_thread(build, config, key)
        async with client:
            yield model


def _anthropic(config: ModelConfig, key: str) -> tuple[Model, Any]:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = anthropic_client(config, key)
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(config.model_name, provider=provider), client


def _openai(config: ModelConfig, key: str) -> tuple[Model, Any]:
    client = openai_client(config, key, optional=("stream_options", "response_format"))
    name = config.model_name
    provider: Any
    if config.provider == "openai":
        provider = OpenAIProvider(openai_client=client)
        if _takes_responses(name):
            unstored = OpenAIResponsesModelSettings(openai_store=False)
            return OpenAIResponsesModel(name, provider=provider, settings=unstored), client
    elif config.provider == "ollama":
        provider = OllamaProvider(openai_client=client)
    else:  # The name decides who gets a reply's reasoning back.
        host = urlsplit(config.base_url).hostname
        provider = OpenAICompatibleProvider(f"custom {host}", openai_client=client)
    profile = OpenAIModelProfile(
        openai_chat_streaming_requires_finish_reason=True,
        supports_json_schema_output=True,
        # Many other servers ignore the newer name, and a reply would then have no limit.
        openai_chat_supports_max_completion_tokens=config.provider == "openai",
    )
    return OpenAIChatModel(name, provider=provider, profile=profile), client


def _takes_responses(name: str) -> bool:
    """Return True to use the Responses API. Through a proxy, only if the model needs it."""
    profile = OpenAIProvider.model_profile(name) or {}
    return bool(
        not os.environ.get("OPENAI_BASE_URL")
        or profile.get("openai_chat_function_tools_require_reasoning_off")
        or re.match(r"(gpt-|o\d).*-(pro|codex)\b", name)
    )


def _settings(request: Request) -> ModelSettings:
    settings: ModelSettings = {"max_tokens": request.max_tokens} if request.max_tokens else {}
    if request.reasoning == "off":
        settings["thinking"] = False
    elif request.reasoning != "default":
        settings["thinking"] = cast("ThinkingEffort", request.reasoning)
        settings["thinking_summary"] = True
    return settings


def _new_piece(event: object) -> str | Thought | None:
    match getattr(event, "part" if isinstance(event, parts.PartStartEvent) else "delta", None):
        case parts.TextPart(content=text) | parts.TextPartDelta(content_delta=text):
            return well_formed(text)
        case parts.ThinkingPart(content=text) | parts.ThinkingPartDelta(content_delta=str(text)):
            return Thought(well_formed(text)) if text else None
    return None


def _reply(response: parts.ModelResponse, config: ModelConfig, request: Request) -> Reply:
    text = "".join(part.content for part in response.parts if isinstance(part, parts.TextPart))
    calls = tuple(
        ToolCall(
            name=call.tool_name,
            arguments=well_formed(
                call.args if isinstance(call.args, str) else call.args_as_json_str()
            ),
        )
        for call in response.tool_calls
    )
    used, details = response.usage, response.provider_details or {}
    read, written = used.cache_read_tokens, used.cache_write_tokens
    usage = Usage(max(0, used.input_tokens - read - written), used.output_tokens, read, written)
    ending = response.finish_reason or details.get("finish_reason")
    refusal = well_formed(details.get("refusal") or "")
    failure = cut_short(config.name, ending if response.state == "complete" else None, refusal)
    # Ollama drops a finished turn's reasoning, which would only use up its small context.
    is_needed = not failure and (calls or config.provider != "ollama")
    return Reply(
        well_formed(text) or refusal,
        calls,
        used.total_tokens or request_tokens(request) + estimate_tokens(text),
        usage if used.total_tokens else None,
        provider_data(response)
        if is_needed
        else reasoning_alone(well_formed(response.thinking or "")),
        failure,
    )
