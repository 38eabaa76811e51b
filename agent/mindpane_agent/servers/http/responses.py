"""The shapes of replies: ours under `/api`, and OpenAI's errors under `/v1`."""

import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from mindpane_agent.models.config import ModelError
from mindpane_agent.models.errors import ModelRefusal
from mindpane_store import (
    ConflictError,
    InvalidValueError,
    LockTimeoutError,
    NotFoundError,
    ReadOnlyError,
    StoreError,
    UntrustedError,
)
from mindpane_store.text.unicode import well_formed

Data = TypeVar("Data")

_BY_TYPE = {
    InvalidValueError: (400, "invalid_request"),
    UntrustedError: (403, "untrusted"),
    ReadOnlyError: (403, "read_only"),
    NotFoundError: (404, "not_found"),
    ConflictError: (409, "conflict"),
    ModelError: (502, "model_failed"),
    LockTimeoutError: (503, "locked"),
    StoreError: (500, "store_failed"),
}
_BY_STATUS = {404: "not_found", 405: "method_not_allowed"}
# The caller can act on these. A 401 or 404 from the model would read as being about us.
_PASSED_ON = (400, 403, 413, 422, 429, 503)


class Ok(BaseModel, Generic[Data]):
    ok: Literal[True] = True
    data: Data


class Failure(BaseModel):
    ok: Literal[False] = False
    error: str
    code: str


@dataclass
class HttpError(Exception):
    status: int
    code: str
    message: str
    headers: Mapping[str, str] | None = None

    def in_openai_shape(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": self.message, "type": kind, "param": None, "code": self.code}}


def as_http_error(error: Exception) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, HTTPException):
        code = _BY_STATUS.get(error.status_code, "invalid_request")
        return HttpError(
            error.status_code, code, f"{error.detail}. See /openapi.json.", error.headers
        )
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the body"
        message = first["msg"].removeprefix("Value error, ")
        return HttpError(400, "invalid_request", f"{place}: {message}.")
    if isinstance(error, ModelRefusal) and error.status in _PASSED_ON:
        code = error.code or "model_refused"
        return HttpError(error.status, code, well_formed(str(error)), error.retry_headers)
    for kind, (status, code) in _BY_TYPE.items():
        if isinstance(error, kind):
            return HttpError(status, code, well_formed(str(error)))
    return HttpError(
        500, "internal", f"unexpected {type(error).__name__}. See the server's output."
    )


def failure_reply(error: Exception, path: str) -> JSONResponse:
    problem = as_http_error(error)
    ours = Failure(error=problem.message, code=problem.code).model_dump()
    body = problem.in_openai_shape() if path.startswith("/v1/") else ours
    return JSONResponse(body, problem.status, problem.headers)


def event(data: object) -> str:
    """Format a server-sent event in ASCII, so that no client finds a line end inside it."""
    return f"data: {json.dumps(data, separators=(',', ':'))}\n\n"


class EventStream(StreamingResponse):
    """Closes its generator as soon as the client has gone, and not when it is collected."""

    media_type = "text/event-stream"

    def __init__(
        self,
        events: AsyncGenerator[str],
        status_code: int = 200,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(events, status_code, {"X-Accel-Buffering": "no"} | (headers or {}))
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._events):
            await super().__call__(scope, receive, send)
