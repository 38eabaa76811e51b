"""`mcp_servers.json`: definitions of MCP servers. Nothing here starts or contacts one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from pydantic import field_validator, model_validator

from mindpane_store.errors import ConflictError, InvalidValueError, NotFoundError, ReadOnlyError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_document import json_value
from mindpane_store.files.json_file import JsonFile, ShapeError, an_object
from mindpane_store.lenient import as_text, folded, pick, put, section, spelt
from mindpane_store.names import checked_name, existing_spelling
from mindpane_store.records import ANY_CASE, Flag, Record, Strings
from mindpane_store.secrets import masked

ServerType = Literal["local", "stdio", "http", "sse"]
_ROOT_KEYS = ("servers", "mcpServers")
_HTTP_SPELLINGS = ("remote", "streamablehttp")


class McpServer(Record):
    name: str = ""
    type: Annotated[ServerType, ANY_CASE] = "stdio"
    enabled: Flag = True
    description: str = ""
    builtin: Flag = False
    tools: Strings = ["*"]
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_type(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        kind = as_text(pick(raw, "type"))
        inferred = not kind and pick(raw, "url") and not pick(raw, "command")
        if inferred or folded(kind) in _HTTP_SPELLINGS:
            return raw | {spelt(raw, "type"): "http"}
        return raw

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _as_strings(cls, raw: Any) -> Any:
        return {k: as_text(v) for k, v in raw.items()} if isinstance(raw, dict) else raw

    @property
    def is_remote(self) -> bool:
        return self.type in ("http", "sse")

    def shown(self) -> dict[str, Any]:
        """The fields of this type of server, with secrets masked."""
        others = {"command", "args", "env"} if self.is_remote else {"url", "headers"}
        fields: dict[str, Any] = masked(self.model_dump(exclude=others))
        return fields


def _interpret(raw: Any) -> dict[str, McpServer]:
    root = spelt(an_object(raw), *_ROOT_KEYS)
    servers = raw.get(root) or {}
    if not isinstance(servers, dict):
        raise ShapeError("expected an object of servers by name", (root,))
    return {
        name: McpServer.interpret(fields, (root, name)).model_copy(update={"name": name})
        for name, fields in servers.items()
        if fields is not None
    }


class McpServers:
    def __init__(self, folder: Folder) -> None:
        self.path = existing_spelling(folder.root, "mcp_servers.json")
        self._file = JsonFile(folder, self.path, _interpret)

    def list(self) -> list[McpServer]:
        return list(self._file.read().values())

    def get(self, name: str) -> McpServer:
        servers = self._file.read()
        if name not in servers:
            raise self._unknown(name)
        return servers[name]

    def add(self, name: str, fields: Mapping[str, Any]) -> McpServer:
        checked_name(name, "a server's name")
        given = json_value(dict(fields))
        kind = self._complete(name, given).type
        usual = {"type": kind, "enabled": True, "description": "", "builtin": False, "tools": ["*"]}

        def change(raw: dict[str, Any]) -> None:
            servers = section(raw, *_ROOT_KEYS)
            if servers.get(name):
                fix = "Pick another name, or remove that server first."
                raise ConflictError(f"there is already a server {name!r}", fix, self.path)
            servers[name] = usual | given

        self._file.edit(change, f"add {name}")
        return self.get(name)

    def update(self, name: str, fields: Mapping[str, Any]) -> McpServer:
        """Change these fields of a server, and no others."""
        given = json_value(dict(fields))

        def change(servers: dict[str, Any]) -> None:
            for key, value in given.items():
                put(servers[name], key, value)
            if given.keys() & {"type", "command", "url"}:
                self._complete(name, servers[name])

        self._edit_existing(name, change, f"change {name}")
        return self.get(name)

    def set_enabled(self, name: str, enabled: bool) -> None:
        self.update(name, {"enabled": enabled})

    def remove(self, name: str) -> None:
        def change(servers: dict[str, Any]) -> None:
            if McpServer.interpret(servers[name]).builtin:
                raise ReadOnlyError(f"{name!r} is built in", "Disable it instead.", self.path)
            del servers[name]

        self._edit_existing(name, change, f"remove {name}")

    def _edit_existing(
        self, name: str, change: Callable[[dict[str, Any]], None], note: str
    ) -> None:
        def on_servers(raw: dict[str, Any]) -> None:
            servers = section(raw, *_ROOT_KEYS)
            if servers.get(name) is None:
                raise self._unknown(name)
            change(servers)

        self._file.edit(on_servers, note)

    def _unknown(self, name: str) -> NotFoundError:
        return NotFoundError(f"there is no server {name!r}", "See `mindpane mcp list`.", self.path)

    @staticmethod
    def _complete(name: str, fields: dict[str, Any]) -> McpServer:
        try:
            server = McpServer.interpret(fields)
        except ShapeError as error:
            raise InvalidValueError(f"{name}: {error}", "Nothing was saved.") from None
        if server.is_remote and not server.url.lower().startswith(("http://", "https://", "${")):
            raise InvalidValueError(f"{name} needs a URL", "Give one that starts with http.")
        if not server.is_remote and not server.command.strip():
            raise InvalidValueError(f"{name} needs a command", "Give the program that runs it.")
        return server
