"""What every call to a model needs: its key, a client, and failures put into words."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from mindpane_agent.models import ollama
from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_agent.models.errors import explain

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

_NO_KEY = "none"  # The OpenAI client would otherwise fall back on OPENAI_API_KEY.
_ANTHROPIC_URL = "https://api.anthropic.com"


@asynccontextmanager
async def calling(config: ModelConfig) -> AsyncIterator[str]:
    """Yield the API key, and turn any failure in the block into a `ModelError`."""
    key = await asyncio.to_thread(config.api_key)
    if not key and config.provider in ("openai", "anthropic"):
        raise ModelError(
            f"there is no API key for {config.name}", f"Set {config.key_variable}, or use /model."
        )
    try:
        yield key or _NO_KEY
    except ModelError:
        raise
    except Exception as error:  # Four libraries' errors, and whatever a strange server provokes.
        raise explain(error, config, key) from error


def anthropic_client(config: ModelConfig, key: str) -> AsyncAnthropic:
    from anthropic import AsyncAnthropic

    return AsyncAnthropic(api_key=key, timeout=config.timeout, max_retries=0)


def openai_client(config: ModelConfig, key: str, optional: Collection[str] = ()) -> AsyncOpenAI:
    """Create a client for an OpenAI-style endpoint. That is slow, so call it in a thread.

    `optional` names the fields of a request that can be left out if the server refuses them.
    """
    from openai import AsyncOpenAI

    from mindpane_agent.models.compatibility import CompatibleClient

    url = config.base_url or None
    if config.provider == "ollama":
        url = ollama.base_url()
    elif config.provider == "anthropic":
        url = (os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC_URL).rstrip("/") + "/v1"
    client = AsyncOpenAI(
        base_url=url,
        api_key=key,
        timeout=config.timeout,
        max_retries=0,
        http_client=CompatibleClient(optional),
    )
    if config.provider != "openai":
        client.organization = client.project = None  # These come from OpenAI's variables.
    return client
