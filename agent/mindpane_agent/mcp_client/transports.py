"""The three ways to reach a server, and what each can tell about a failure."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from mindpane_agent.mcp_client.launch import Launch
from mindpane_agent.mcp_client.oauth import SignIn, uses_proxy
from mindpane_store.limits import MAX_LINE_BYTES

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_KEPT_BYTES = 64 * 1024
_SHOWN_LINES = 20


class Transports:
    """Opens transports. It calls `on_exit` when a child ends, and `on_output` when it writes."""

    def __init__(
        self,
        launch: Launch,
        sign_in: SignIn,
        on_exit: Callable[[], None],
        on_output: Callable[[], None],
    ) -> None:
        self._launch, self._on_exit, self._on_output = launch, on_exit, on_output
        self._sign_in, self._stderr = sign_in, b""
        self.refusal: httpx2.Response | None = None  # The last response, if it was an error.

    def stderr_tail(self) -> str:
        lines = self._launch.sanitize(self._stderr.decode(errors="replace")).splitlines()
        # The first line may have been cut inside a secret, which would then go unrecognised.
        whole = lines[1:] if len(self._stderr) >= _KEPT_BYTES else lines
        return "\n".join([line[:500] for line in whole if line.strip()][-_SHOWN_LINES:])

    @asynccontextmanager
    async def stdio(self) -> AsyncIterator[Any]:
        supervisor = ["-I", "-S", str(_SUPERVISOR), str(os.getpid())]
        parameters = StdioServerParameters(
            command=sys.executable,
            args=supervisor + self._launch.command_line(),
            env=self._launch.env,
            cwd=self._launch.folder,
        )
        # A pipe, not a file: stderr can hold secrets, and can grow without end.
        loop, (reader, writer) = asyncio.get_running_loop(), os.pipe()
        os.set_blocking(reader, False)
        loop.add_reader(reader, self._read_stderr, reader)
        try:
            with open(writer, "w") as errlog:
                async with stdio_client(parameters, errlog) as streams:
                    errlog.close()
                    yield streams
        finally:
            self._read_stderr(reader)
            loop.remove_reader(reader)
            os.close(reader)

    @asynccontextmanager
    async def http(self) -> AsyncIterator[Any]:
        async with (
            await asyncio.to_thread(self._http_client) as client,
            streamable_http_client(
                self._launch.url, http_client=client, max_sse_event_size=MAX_LINE_BYTES
            ) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def sse(self) -> AsyncIterator[Any]:
        client = await asyncio.to_thread(self._http_client)
        async with sse_client(
            self._launch.url,
            httpx_client_factory=lambda headers=None, timeout=None, auth=None: client,
            max_sse_event_size=MAX_LINE_BYTES,
        ) as streams:
            yield streams

    def _http_client(self) -> httpx2.AsyncClient:
        async def note_refusal(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self.refusal = response if response.is_error else None

        return httpx2.AsyncClient(
            headers=self._launch.headers,
            timeout=None,  # The session puts a deadline round each exchange.
            trust_env=uses_proxy(self._launch.url),
            auth=self._sign_in.auth(),
            event_hooks={"response": [note_refusal]},
        )

    def _read_stderr(self, reader: int) -> None:
        with suppress(BlockingIOError):
            if chunk := os.read(reader, _KEPT_BYTES):
                self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]
                self._on_output()
            else:
                asyncio.get_running_loop().remove_reader(reader)
                self._on_exit()
