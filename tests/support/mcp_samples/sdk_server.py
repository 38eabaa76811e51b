"""A server built on the official SDK: `sdk_server.py stdio|http|sse`.

Over the network it prints its port, and wants `Authorization: Bearer $WANTED` if that is set.
"""

import os
import socket
import sys

import uvicorn
from mcp.server import MCPServer
from starlette.responses import PlainTextResponse

server = MCPServer("sample", log_level="ERROR")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def large(size: int) -> str:
    """A long text."""
    return "x" * size


def guarded(app):
    wanted = (b"authorization", f"Bearer {os.environ.get('WANTED')}".encode())

    async def check(scope, receive, send):
        refused = scope["type"] == "http" and "WANTED" in os.environ
        refused = refused and wanted not in scope["headers"]
        await (PlainTextResponse("no", 401) if refused else app)(scope, receive, send)

    return check


if sys.argv[1] == "stdio":
    server.run()
else:
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded(app), log_level="critical")).run([listener])
