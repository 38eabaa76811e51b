"""An OpenAI-compatible endpoint that puts the user's instructions and memory in front."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator

from mindpane_agent.chat.prompt import build_prompt
from mindpane_agent.models.config import ModelConfig, configured_model, no_model
from mindpane_agent.models.relay import Json, refuse_what_is_ignored, relay
from mindpane_agent.servers.http.recorder import PROMPT_ROLES, ExchangeRecorder, text_of
from mindpane_agent.servers.http.requests import Author, ServedStore, documented_body, read_body
from mindpane_agent.servers.http.responses import EventStream, HttpError, as_http_error, event
from mindpane_store import Message, Store, StoreError

router = APIRouter(tags=["OpenAI"])
SESSION_HEADER = "X-Mindpane-Session"
_ROLES = (*PROMPT_ROLES, "user", "assistant", "tool", "function")
_QUESTION_LENGTH = 4000


class ChatRequest(BaseModel):
    """OpenAI's request. Every other field goes to the model as it is."""

    model_config = ConfigDict(extra="allow")

    messages: list[dict[str, Any]] = Field(min_length=1, max_length=10_000)
    model: str | None = Field(None, description="The configured model answers, whatever this is")
    stream: StrictBool | None = None

    @field_validator("messages")
    @classmethod
    def _have_roles(cls, messages: list[Json]) -> list[Json]:
        for number, message in enumerate(messages):
            if message.get("role") not in _ROLES:
                raise ValueError(f"message {number} needs one of the roles {', '.join(_ROLES)}")
        return messages


@router.get("/models")
def list_models(store: ServedStore) -> dict[str, Any]:
    """List the configured model, if there is one."""
    names = [model.name] if (model := configured_model(store)) else []
    data = [{"id": n, "object": "model", "created": 0, "owned_by": "mindpane"} for n in names]
    return {"object": "list", "data": data}


@router.get("/models/{id:path}")
def get_model(id: str, store: ServedStore) -> dict[str, Any]:
    """Return the configured model, by its name."""
    for model in list_models(store)["data"]:
        if model["id"] == id:
            return dict(model)
    raise HttpError(404, "model_not_found", f"there is no model {id!r} here. See /v1/models.")


@router.post("/chat/completions", openapi_extra=documented_body(ChatRequest))
async def create_chat_completion(request: Request, store: ServedStore, author: Author) -> Response:
    """Add standing instructions and memory, call the model, and save the exchange."""
    asked = (await read_body(request, ChatRequest)).model_dump(exclude_unset=True)
    model, recorder, sent = await asyncio.to_thread(_begin, store, asked, author)
    headers = {SESSION_HEADER: recorder.session_id}
    answers = _recorded(relay(model, sent), recorder)
    if not asked.get("stream"):
        (completion,) = [answer async for answer in answers]
        return JSONResponse(completion, headers=headers)
    events = _events(answers)
    await anext(events)
    return EventStream(events, headers=headers)


def _begin(store: Store, asked: Json, author: str) -> tuple[ModelConfig, ExchangeRecorder, Json]:
    if (model := configured_model(store)) is None:
        raise HttpError(503, "no_model", str(no_model()))
    refuse_what_is_ignored(model, asked)
    recorder = ExchangeRecorder(store, asked["messages"], model.name, author)
    earlier = [text_of(message.get("content")) for message in asked["messages"][:-1]]
    messages = _led_by(_system_text(store, model, recorder.question, earlier), asked["messages"])
    recorder.begin()
    return model, recorder, asked | {"messages": messages}


def _system_text(store: Store, model: ModelConfig, question: str, earlier: list[str]) -> str:
    """Build the app's system prompt without the skills, which need a tool of ours."""
    prompt = build_prompt(
        store,
        [Message(role="user", content=question[:_QUESTION_LENGTH])],
        model=model,
        also_sent=earlier,
        for_client=True,
    )
    return "\n\n".join(part.text for part in prompt.parts if part.title != "Skills")


def _led_by(system: str, messages: list[Json]) -> list[Json]:
    """Put our system text first, joined to the caller's, since many templates take only one."""
    first, *rest = messages
    if first["role"] != "system":
        return [{"role": "system", "content": system}, *messages]
    if isinstance(own := first.get("content"), list):
        return [first | {"content": [{"type": "text", "text": system}, *own]}, *rest]
    return [first | {"content": f"{system}\n\n{text_of(own)}"}, *rest]


async def _recorded(
    answers: AsyncGenerator[Json], recorder: ExchangeRecorder
) -> AsyncGenerator[Json]:
    try:
        async with aclosing(answers):
            async for answer in answers:
                recorder.observe(answer)
                yield answer
    finally:
        with anyio.CancelScope(shield=True):  # A caller that hangs up cancels this task.
            await asyncio.to_thread(recorder.end)


async def _events(chunks: AsyncGenerator[Json]) -> AsyncGenerator[str]:
    """Stream the events. First yield "" once the model begins, so early failures get a status."""
    async with aclosing(chunks):
        first = await anext(chunks)
        yield ""
        try:
            yield event(first)
            async for chunk in chunks:
                yield event(chunk)
        except StoreError as error:
            yield event(as_http_error(error).in_openai_shape())
        else:
            yield "data: [DONE]\n\n"
