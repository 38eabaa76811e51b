"""Which models there are to choose from. Nothing here runs until the user asks to choose."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from mindpane_agent.models import ollama
from mindpane_agent.models.config import ModelConfig
from mindpane_agent.models.connection import anthropic_client, calling, openai_client
from mindpane_agent.models.errors import ModelRefusal
from mindpane_store.text.parsing.json_parse import json_or

_OLLAMA_SECONDS, LIST_SECONDS = 2, 10
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|tts|transcribe|realtime|audio|dall-e|image|sora|moderation", re.I
)


def ollama_models() -> dict[str, str] | None:
    """Map Ollama's models to their sizes in parameters, or return None if no Ollama answers."""
    import httpx2

    key = ModelConfig("ollama:any").key_in_environment
    with suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError):
        url = ollama.base_url().rstrip("/").removesuffix("/v1")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        found = httpx2.get(f"{url}/api/tags", headers=headers, timeout=_OLLAMA_SECONDS).json()
        sizes = {str(it["name"]): dict(it.get("details") or {}) for it in found["models"] or ()}
        return {
            name: str(details.get("parameter_size") or "")
            for name, details in sizes.items()
            if not _NOT_FOR_CHAT.search(name)
        }
    return None


async def listed_models(config: ModelConfig) -> list[str]:
    """List a server's models, newest first. Raise if it is down or refuses the key."""
    try:
        async with calling(config) as key:
            build = anthropic_client if config.provider == "anthropic" else openai_client
            client: Any = await asyncio.to_thread(build, config, key)
            async with client:
                path = "/v1/models?limit=1000" if config.provider == "anthropic" else "/models"
                text = await client.get(path, cast_to=str)
    except ModelRefusal as refusal:
        if refusal.status == 401:
            raise
        return []
    answer = json_or(text)
    rows = answer.get("data") if isinstance(answer, dict) else answer
    rows = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
    rows.sort(key=lambda row: -made if type(made := row.get("created")) is int else 0)
    names = dict.fromkeys(row["id"] for row in rows if isinstance(row.get("id"), str))
    return [name for name in names if not _NOT_FOR_CHAT.search(name)]
