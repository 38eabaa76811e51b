"""Call a model. Importing this is cheap: the model libraries load at first use, in a thread."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_agent.models.errors import ModelRefusal
from mindpane_agent.models.request import Reply, Request, Thought, named_tools
from mindpane_store import Message
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.json_parse import DECODER
from mindpane_store.text.parsing.records import first_problem

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_RETRIES = 3
_MOST_SECONDS_WAITED = 60


@dataclass
class ModelClient:
    """Calls a model. It waits for a busy server, and leaves out tools or images that it refuses."""

    model: ModelConfig
    warn: Callable[[ModelError], None] = lambda problem: None
    _refused: set[str] = field(default_factory=set, init=False)
    _takes_images: bool = field(default=True, init=False)

    async def stream(self, request: Request) -> AsyncGenerator[str | Thought | Reply]:
        """Yield pieces of text and of reasoning, then the whole `Reply`. Raises `ModelError`."""
        await asyncio.to_thread(import_module, "mindpane_agent.models.backend")
        from mindpane_agent.models import backend

        waits: list[float] = []
        has_begun = False
        while True:
            tools = [tool for tool in request.tools if tool.name not in self._refused]
            said = [m if self._takes_images else _without_images(m) for m in request.messages]
            pieces = backend.stream(self.model, replace(request, messages=said, tools=tools))
            try:
                async with aclosing(pieces):
                    async for piece in pieces:
                        has_begun = True
                        yield piece
                return
            except ModelRefusal as refusal:
                if has_begun:
                    raise
                if names := refusal.tools_at_fault([tool.name for tool in tools]):
                    self._refused.update(names)
                    self.warn(
                        ModelError(f"going on without {named_tools(names)}, as {refusal.cause}")
                    )
                elif refusal.is_about_images and any(m.attachments for m in said):
                    self._takes_images = False
                    self.warn(ModelError(f"going on without images, as {refusal.cause}"))
                else:
                    await self._wait(refusal, waits)

    async def structured(self, request: Request, shape: type[Shape]) -> tuple[Shape, int]:
        """Ask for an answer of type `shape`, and return it with its tokens. Raise `ModelError`."""
        # Streamed, because a slow model would otherwise seem silent until its last word.
        pieces = self.stream(replace(request, schema=shape.model_json_schema()))
        [reply] = [piece async for piece in pieces if isinstance(piece, Reply)]
        found = _json_in(reply.text)
        try:
            return shape.model_validate(found), reply.tokens
        except ValidationError as error:
            why = "it is not JSON" if found is None else first_problem(error)
            cause = f"{self.model.name} did not answer in the form asked for: {why}"
            fix = "Try again, or use a more capable model."
            raise reply.failure or ModelError(cause, fix) from None

    async def _wait(self, refusal: ModelRefusal, waits: list[float]) -> None:
        """Wait before a retry, or raise the refusal if it will not pass soon enough."""
        asked = refusal.retry_after
        waits.append(2 ** len(waits) if asked is None else asked)
        if not refusal.will_pass or len(waits) > _MOST_RETRIES or sum(waits) > _MOST_SECONDS_WAITED:
            raise refusal
        self.warn(ModelError(refusal.cause, f"Trying again in {waits[-1]:.0f} s."))
        await asyncio.sleep(waits[-1])


def _without_images(message: Message) -> Message:
    notes = "".join(f"\n[The image {it.name} is left out.]" for it in message.attachments)
    return replace(message, content=message.content + notes, attachments=())


def _json_in(text: str) -> object:
    """Extract the longest JSON object from a reply, which may have a fence or talk around it."""
    longest, size, position = None, 0, 0
    while (start := text.find("{", position)) >= 0:
        try:
            found, position = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            position = start + 1
            continue
        if position - start > size:
            longest, size = found, position - start
    return json_value(longest)
