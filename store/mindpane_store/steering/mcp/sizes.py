"""The size of each MCP server's tools and instructions, as last seen by our client."""

import json
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.mcp.servers import McpServer


class ServerSize(NamedTuple):
    """A server's size in tokens. None of its text is kept but the names of its tools."""

    tools: Mapping[str, int]
    instructions: int


class ServerSizes:
    """A server is known by what it runs or contacts, so one test serves every agent that has it."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state_folder.root / "server-sizes"

    def get(self, server: McpServer) -> ServerSize | None:
        with suppress(StoreError, ValueError, TypeError):
            tools, instructions = json.loads(disk.read_bytes(self._path(server)) or b"")
            return ServerSize(
                {name: int(size) for name, size in dict(tools).items()}, int(instructions)
            )
        return None

    def put(self, server: McpServer, size: ServerSize) -> None:
        if self.get(server) != size:
            with suppress(StoreError, OSError):  # The size then stays unknown.
                disk.make_dirs(self._folder, 0o700)
                disk.replace_file(self._path(server), json.dumps(size).encode())

    def _path(self, server: McpServer) -> Path:
        target = json.dumps([server.url, server.command, server.args])
        return self._folder / f"{sha256(target.encode()).hexdigest()[:16]}.json"
