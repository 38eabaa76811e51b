"""What routes take from a request: the store, the caller's name, and a body of bounded size."""

import asyncio
import json
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from mindpane_agent.servers.callers import caller_name
from mindpane_agent.servers.http.responses import HttpError
from mindpane_store import InvalidValueError, Store
from mindpane_store.limits import MEBIBYTE
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.parsing.json_document import json_value

Shape = TypeVar("Shape", bound=BaseModel)

MAX_BODY_BYTES = 16 * MEBIBYTE
AUTHOR_HEADER = "X-Mindpane-Author"


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


async def _author(
    request: Request,
    given: Annotated[str, Header(alias=AUTHOR_HEADER, description="Your name in history")] = "",
) -> str:
    return caller_name(given or request.headers.get("user-agent", "").partition("/")[0], "HTTP")


ServedStore = Annotated[Store, Depends(_store)]
Author = Annotated[str, Depends(_author)]


async def read_body(request: Request, shape: type[Shape]) -> Shape:
    """Read and validate a body of bounded size. FastAPI would read one of any size."""
    message = f"the body is over the limit of {MAX_BODY_BYTES // MEBIBYTE} MiB. Send less."
    too_large = HttpError(413, "too_large", message)
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise too_large
    except ClientDisconnect:
        raise InvalidValueError("the body broke off", "Send it again.") from None
    return await asyncio.to_thread(_parsed, body, shape)


def _parsed(body: bytearray, shape: type[Shape]) -> Shape:
    try:
        value = json.loads(decode_text(bytes(body), "strict"))
    except UnicodeDecodeError:
        raise InvalidValueError("the body is not UTF-8", "Send it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidValueError(f"the body is not JSON: {error}", "Send one object.") from None
    try:
        return shape.model_validate(json_value(value))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


def documented_body(shape: type[BaseModel]) -> dict[str, Any]:
    """Build the `openapi_extra` of a route that calls `read_body`."""
    content = {"application/json": {"schema": shape.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}
