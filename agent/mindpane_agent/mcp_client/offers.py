"""A server's resources and prompts. A fault in these lists must not cost the server its tools."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
from mcp import Client
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from mindpane_agent.mcp_client.state import Resource, ServerPrompt

MOST_PAGES = 200


async def list_offers(
    client: Client, seconds: float, clean: Callable[[str], str]
) -> tuple[tuple[Resource, ...], tuple[ServerPrompt, ...]]:
    """List as many of a server's resources and prompts as it gives in `seconds`."""
    resources, prompts, able = list[Resource](), list[ServerPrompt](), client.server_capabilities

    def about(item: Any) -> tuple[str, str]:
        return clean(item.name), clean(item.description or item.title or "")

    with anyio.move_on_after(seconds):
        if able.prompts:
            async for page in _pages(client.list_prompts):
                for it in page.prompts:
                    arguments = tuple((a.name, bool(a.required)) for a in it.arguments or ())
                    prompts.append(ServerPrompt(*about(it), arguments))
        if able.resources:
            async for page in _pages(client.list_resources):
                resources += (Resource(*about(it), clean(it.uri)) for it in page.resources)
            async for page in _pages(client.list_resource_templates):
                templates = page.resource_templates
                resources += (Resource(*about(it), clean(it.uri_template)) for it in templates)
    return tuple(resources), tuple(prompts)


async def _pages(fetch: Callable[..., Awaitable[Any]]) -> AsyncIterator[Any]:
    cursor = None
    with suppress(MCPError, ValidationError):
        for _ in range(MOST_PAGES):
            yield (page := await fetch(cursor=cursor))
            if not (cursor := page.next_cursor):
                return
