"""An HTTP client that makes a nearly OpenAI-compatible server look like an exact one."""

import json
import re
from collections.abc import AsyncIterator, Collection
from typing import Any

import httpx2
from openai import DefaultAsyncHttpxClient

from mindpane_agent.models.errors import NOT_A_COMPLETION
from mindpane_store.text.parsing.json_parse import json_or

Json = dict[str, Any]

_CLOSING_LINE = re.compile(rb"data: ?\[DONE\]")
_LAST_CHUNK = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}


class CompatibleClient(DefaultAsyncHttpxClient):
    """An HTTP client that resends a request without any `optional` field the server refuses."""

    def __init__(self, optional: Collection[str]) -> None:
        super().__init__()
        self._optional = optional

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not request.url.path.endswith("/chat/completions"):
            return await super().send(request, **options)
        asked = json.loads(request.content)
        response = await super().send(request, **options)
        if response.status_code in (400, 422):
            await response.aread()
            if (plainer := self._plainer(asked, response.text)) != asked:
                return await self.send(_with_body(request, plainer), **options)
        if not response.is_success:
            return response
        is_whole = re.search("json$|html", response.headers.get("content-type", "").split(";")[0])
        if asked.get("stream") and not is_whole:
            return httpx2.Response(200, stream=_Finished(response), request=request)
        await response.aread()
        return _from_whole(response, asked)

    def _plainer(self, asked: Json, refusal: str) -> Json:
        refusal = refusal.replace("json_schema", "response_format")
        plainer = {k: v for k, v in asked.items() if not (k in self._optional and k in refusal)}
        if "max_tokens" in asked and "max_completion_tokens" in refusal:
            plainer["max_completion_tokens"] = plainer.pop("max_tokens")
        return plainer


class _Finished(httpx2.AsyncByteStream):
    """A stream that counts as complete at `[DONE]`, even if no chunk gave a finish reason."""

    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        rest, has_reason = b"", False
        async for data in self._response.aiter_bytes():
            *lines, rest = (rest + data).split(b"\n")
            for line in lines:
                has_reason |= bool(re.search(rb'"finish_reason"\s*:\s*"[^"]', line))
                if not has_reason and _CLOSING_LINE.match(line):
                    yield _event(_LAST_CHUNK)
                yield line + b"\n"
        if json_or(rest.removeprefix(b"data:")):  # The last event may lack its line ends.
            yield rest
        yield b"\n\n"

    async def aclose(self) -> None:
        await self._response.aclose()


def _from_whole(response: httpx2.Response, asked: Json) -> httpx2.Response:
    """Convert a whole response to the form that was asked for, or to a 502 that holds it."""
    request = response.request
    if asked.get("stream") and response.content.lstrip().startswith((b"data:", b":")):
        return httpx2.Response(200, stream=_Finished(response), request=request)
    try:
        answer = response.json()
        choices = [_whole_choice(index, choice) for index, choice in enumerate(answer["choices"])]
    except (ValueError, TypeError, KeyError, RecursionError):
        choices = []
    if not choices:
        error = {"error": {"message": response.text, "code": NOT_A_COMPLETION}}
        return httpx2.Response(502, content=json.dumps(error), request=request)
    usual = {"id": "reply", "object": "chat.completion", "created": 0, "model": asked["model"]}
    answer = usual | _given(answer) | {"choices": choices}
    if asked.get("stream"):
        chunk = answer | {"object": "chat.completion.chunk", "choices": [*map(_delta, choices)]}
        return httpx2.Response(200, content=_event(chunk), request=request)
    headers = {"content-type": "application/json"}
    return httpx2.Response(200, headers=headers, content=json.dumps(answer), request=request)


def _whole_choice(index: int, choice: Json) -> Json:
    message = {"role": "assistant"} | choice["message"]
    return {"index": index, "finish_reason": "stop"} | _given(choice) | {"message": message}


def _delta(choice: Json) -> Json:
    message = choice["message"]
    calls = [{"index": n, **call} for n, call in enumerate(message.get("tool_calls") or ())]
    rest = {key: value for key, value in choice.items() if key != "message"}
    return rest | {"delta": message | ({"tool_calls": calls} if calls else {})}


def _given(record: Json) -> Json:
    return {key: value for key, value in record.items() if value is not None}


def _event(chunk: Json) -> bytes:
    return f"data: {json.dumps(chunk)}\n\n".encode()


def _with_body(request: httpx2.Request, body: Json) -> httpx2.Request:
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return httpx2.Request(
        "POST", request.url, headers=headers, json=body, extensions=request.extensions
    )
