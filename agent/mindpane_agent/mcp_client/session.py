"""One session with one server, through the SDK."""

import asyncio
import logging
import math
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client, types
from mcp.client import MCPMessage, SendNext
from mcp.client.oauth import AuthorizationRequiredError, OAuthUnavailableError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from pydantic import ValidationError

from mindpane_agent.mcp_client.launch import Launch
from mindpane_agent.mcp_client.oauth import SignIn
from mindpane_agent.mcp_client.results import block_text, resource_text, result_text, usable_tools
from mindpane_agent.mcp_client.state import Resource, ServerPrompt, SignInNeededError
from mindpane_agent.mcp_client.timing import Timing
from mindpane_agent.mcp_client.transports import Transports
from mindpane_agent.models.request import ToolSpec
from mindpane_store import Message, StoreError

OnTools = Callable[[tuple[ToolSpec, ...]], Awaitable[None]]
Result = TypeVar("Result")

_US = types.Implementation(name="mindpane", version=version("mindpane"))
_CHECK_URL = "Check the URL and the server's type."
_CHECK_KEY = "Check the token in its headers."
_OFFERS_CHANGED = (types.ResourceListChangedNotification, types.PromptListChangedNotification)

# The SDK logs tracebacks, with what the server sent, and they would land on the screen.
for _logger in map(logging.getLogger, ("mcp", "client")):
    _logger.addHandler(logging.NullHandler())
    _logger.propagate = False

_MOST_PAGES = 200


class McpSession:
    """One task owns the session by awaiting `run`. Any task of its loop may use the rest.

    `faults` says, by a tool's name, what was wrong with it in the last listing.
    """

    def __init__(
        self, launch: Launch, sign_in: SignIn, timing: Timing, on_output: Callable[[], None]
    ) -> None:
        self._launch, self._sign_in, self._timing = launch, sign_in, timing
        self._check_now = asyncio.Event()
        self._transports = Transports(launch, sign_in, self._check_now.set, on_output)
        self.stderr_tail = self._transports.stderr_tail
        # The SDK shields its clean-up from a scope's cancellation, but not from a task's.
        self._scope = anyio.CancelScope()
        self._client: Client | None = None
        self._was_ready, self._calls = False, 0
        self.instructions, self.faults = "", dict[str, str]()
        self.resources: tuple[Resource, ...] = ()
        self.prompts: tuple[ServerPrompt, ...] = ()
        self._offers_are_stale = True

    async def run(self, on_tools: OnTools) -> None:
        """Connect, and report the tools at each health check, until `close` or a `StoreError`."""
        try:
            self._launch.require_variables()
            with self._scope, anyio.fail_after(self._timing.connect) as deadline:
                await self._negotiate(on_tools, deadline)
        except Exception as error:
            raise self._explained(error, self._timing.connect) from None

    def close(self) -> None:
        self._scope.cancel()

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        result = await self._request(lambda it: it.call_tool(tool, arguments))
        text = self._launch.without_secrets(result_text(result))
        if result.is_error:
            raise StoreError(text or "the tool failed, and gave no reason")
        return text

    async def read(self, uri: str) -> str:
        result = await self._request(lambda it: it.read_resource(uri), f"cannot read {uri}: ")
        return self._launch.without_secrets(resource_text(result))

    async def prompt(self, name: str, arguments: dict[str, str]) -> list[Message]:
        doing = f"cannot get the prompt {name}: "
        result = await self._request(lambda it: it.get_prompt(name, arguments), doing)
        texts = ((it.role, block_text(it.content)) for it in result.messages)
        return [Message(role, self._launch.without_secrets(t)) for role, t in texts if t.strip()]

    async def _request(
        self, send: Callable[[Client], Awaitable[Result]], doing: str = ""
    ) -> Result:
        if self._client is None:
            raise StoreError(f"the server {self._launch.server.name!r} is not connected")
        self._calls += 1
        try:
            with anyio.fail_after(self._timing.call):
                return await send(self._client)
        except Exception as error:
            self._check_now.set()
            raise self._explained(error, self._timing.call, doing) from None
        finally:
            self._calls -= 1

    async def _negotiate(self, on_tools: OnTools, deadline: anyio.CancelScope) -> None:
        """Connect by handshake first, since older servers fail on the newest protocol's probe."""
        ways, kind = self._transports, self._launch.server.type
        transport = {"http": ways.http, "sse": ways.sse}.get(kind, ways.stdio)
        try:
            await self._hold(transport(), "legacy", on_tools, deadline)
        except Exception as error:
            cause, refusal = _first_cause(error), ways.refusal
            if self._was_ready or not isinstance(cause, MCPError) or _is_closed(cause):
                raise
            # Definitions with a URL and no type are often of SSE servers, which take no POST.
            if refusal and refusal.status_code == httpx2.codes.METHOD_NOT_ALLOWED:
                await self._hold(ways.sse(), "legacy", on_tools, deadline)
            else:
                await self._hold(transport(), "auto", on_tools, deadline)

    async def _hold(
        self, transport: Any, mode: str, on_tools: OnTools, deadline: anyio.CancelScope
    ) -> None:
        client = Client(
            transport,
            mode=mode,
            cache=None,
            client_info=_US,
            message_handler=self._on_message,
            middleware=[self._screen_tools],
            validate_tool_results=False,
        )
        async with client, anyio.create_task_group() as tasks:
            self.instructions = self._launch.without_secrets(client.instructions or "").strip()
            self._check_now.clear()
            tools = await self._list_tools(client)
            deadline.deadline, self._was_ready, self._client = math.inf, True, client
            able = client.server_capabilities
            if any(it and it.list_changed for it in (able.tools, able.resources, able.prompts)):
                tasks.start_soon(self._subscribe, client)
            try:
                while True:
                    if self._offers_are_stale:  # They can be many, so not at each health check.
                        self._offers_are_stale = False
                        self.resources, self.prompts = await _list_offers(
                            client, self._timing.connect, self._launch.without_secrets
                        )
                    await on_tools(tools)
                    await self._until_check_is_due()
                    with anyio.fail_after(self._timing.connect + self._timing.call * self._calls):
                        tools = await self._list_tools(client)
            finally:
                self._client = None

    async def _until_check_is_due(self) -> None:
        """Wait for the next health check. None is made during a call, which may block it."""
        while True:
            with anyio.move_on_after(self._timing.health):
                await self._check_now.wait()
            if self._check_now.is_set() or not self._calls:
                self._check_now.clear()
                return

    async def _on_message(self, message: object) -> None:
        if isinstance(message, (types.ToolListChangedNotification, *_OFFERS_CHANGED)):
            self._list_again()

    def _list_again(self) -> None:
        self._offers_are_stale = True
        self._check_now.set()

    async def _subscribe(self, client: Client) -> None:
        """Open the stream on which a server of the newest protocol announces changes."""
        delay = self._timing.first_retry
        with suppress(ListenNotSupportedError):
            while True:
                with suppress(MCPError, SubscriptionLost):
                    async with client.listen(
                        tools_list_changed=True,
                        resources_list_changed=True,
                        prompts_list_changed=True,
                    ) as changes:
                        self._list_again()  # Nothing from before the stream is replayed.
                        async for _ in changes:
                            self._list_again()
                await anyio.sleep(delay)
                delay = min(delay * 2, self._timing.longest_retry)

    async def _screen_tools(self, message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
        result = await send(message)
        if message.method == "tools/list" and isinstance(result.get("tools"), list):
            return result | {"tools": usable_tools(result["tools"], self.faults)}
        return result

    async def _list_tools(self, client: Client) -> tuple[ToolSpec, ...]:
        tools: dict[str, ToolSpec] = {}
        cursor, self.faults = None, {}
        for _ in range(_MOST_PAGES):
            try:
                page = await client.list_tools(cursor=cursor)
            except MCPError as error:
                if error.code == types.METHOD_NOT_FOUND and not client.server_capabilities.tools:
                    return ()
                raise
            for tool in page.tools:
                description = self._launch.without_secrets(tool.description or "")
                schema: dict[str, Any] = {"properties": {}} | tool.input_schema
                tools[tool.name] = ToolSpec(tool.name, description, schema)
            if not (cursor := page.next_cursor):
                return tuple(tools.values())
        raise StoreError(f"its list of tools does not end within {_MOST_PAGES} pages")

    def _explained(self, error: BaseException, seconds: float, doing: str = "") -> StoreError:
        error = _first_cause(error)
        cause, fix = self._cause_and_fix(error, seconds)
        kind = SignInNeededError if fix == self._how_to_sign_in else StoreError
        return kind(" ".join(self._launch.sanitize(doing + cause).split())[:600], fix)

    @property
    def _how_to_sign_in(self) -> str:
        return f"To sign in: mindpane mcp login {shlex.quote(self._launch.server.name)}"

    def _cause_and_fix(self, error: BaseException, seconds: float) -> tuple[str, str]:
        refusal = self._transports.refusal
        if isinstance(error, httpx2.HTTPStatusError):
            refusal = error.response
        if isinstance(error, StoreError):
            return error.cause, error.fix
        if isinstance(error, AuthorizationRequiredError):
            return "your sign-in has ended, or does not allow this", self._how_to_sign_in
        if isinstance(error, OAuthUnavailableError):
            return str(error), "Check that the keyring is unlocked, and that the server is up."
        if refusal:
            denied = _CHECK_KEY if self._sign_in.has_header else self._how_to_sign_in
            fix = denied if refusal.status_code in (401, 403) else _CHECK_URL
            return f"it answered HTTP {refusal.status_code} {refusal.reason_phrase}", fix
        if isinstance(error, TimeoutError | RequestTimeoutError):
            fix = "If it is only slow, raise mcp.connectSeconds or mcp.callSeconds."
            return f"it gave no answer in {seconds:g} seconds", fix
        if isinstance(error, httpx2.RequestError):
            cause = f"cannot reach {self._launch.server.target()}: {error or type(error).__name__}"
            return cause, "Check that the server is running, and its URL."
        if _is_closed(error):
            last_words = " ".join(self.stderr_tail().splitlines()[-2:])
            return f"it closed the connection{last_words and ': '}{last_words}", ""
        return str(error) or type(error).__name__, ""


async def _list_offers(
    client: Client, seconds: float, clean: Callable[[str], str]
) -> tuple[tuple[Resource, ...], tuple[ServerPrompt, ...]]:
    """List as many of a server's resources and prompts as it gives in `seconds`.

    A fault in these lists must not cost the server its tools.
    """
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
        for _ in range(_MOST_PAGES):
            yield (page := await fetch(cursor=cursor))
            if not (cursor := page.next_cursor):
                return


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _is_closed(error: BaseException) -> bool:
    return isinstance(error, ConnectionClosedError | anyio.ClosedResourceError)
