"""`mcp_servers.json`: definitions of MCP servers. Nothing here starts or contacts one."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import field_validator, model_validator

from mindpane_store.errors import ConflictError, InvalidValueError, NotFoundError, ReadOnlyError
from mindpane_store.files.folder import Folder
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import checked_name, existing_spelling
from mindpane_store.state.mcp.origin import Origin, swapped
from mindpane_store.text.keys import folded, key_in, pick, put, section
from mindpane_store.text.masking import masked
from mindpane_store.text.parsing.json_document import json_value
from mindpane_store.text.parsing.records import ANY_CASE, Flag, Record, Strings, checked
from mindpane_store.text.parsing.shapes import ShapeError, an_object, refusing_bad_shape
from mindpane_store.text.unicode import as_text

ServerType = Literal["local", "stdio", "http", "sse"]
ROOT_KEYS = ("servers", "mcpServers")
EVERY_TOOL = "*"
REACH_FIELDS = ("command", "args", "env", "url", "headers")
_SWITCHES = {"disabled": False, "isdisabled": False, "active": True, "isactive": True}
_HTTP_SPELLINGS = ("remote", "streamablehttp")


class McpServer(Record):
    name: str = ""
    type: Annotated[ServerType, ANY_CASE] = "stdio"
    enabled: Flag = True
    description: str = ""
    builtin: Flag = False
    tools: Strings = [EVERY_TOOL]
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_type(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        kind = as_text(pick(raw, "type")).strip()
        inferred = not kind and pick(raw, "url") and not pick(raw, "command")
        if inferred or folded(kind) in _HTTP_SPELLINGS:
            return raw | {key_in(raw, "type"): "http"}
        return raw

    @model_validator(mode="before")
    @classmethod
    def _with_switch(cls, raw: Any) -> Any:
        """Set `enabled` to False if any of the server's switches says that it is off."""
        found = switches(raw) if isinstance(raw, dict) else {}
        try:
            is_off = any(checked(Flag, raw[key], key) != on for key, on in found.items())
        except InvalidValueError as error:
            raise ValueError(error.cause) from None
        return raw | {key_in(raw, "enabled"): False} if is_off else raw

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _as_strings(cls, raw: Any) -> Any:
        return {k: as_text(v) for k, v in raw.items()} if isinstance(raw, dict) else raw

    @field_validator("args", mode="before")
    @classmethod
    def _as_words(cls, raw: Any) -> Any:
        if isinstance(raw, list):
            return [as_text(word) for word in raw if word is not None]
        return shlex.split(raw) if isinstance(raw, str) else raw

    @field_validator("command", "url")
    @classmethod
    def _trimmed(cls, text: str) -> str:
        return text.strip()

    @property
    def is_remote(self) -> bool:
        return self.type in ("http", "sse")

    def allows(self, tool: str) -> bool:
        return EVERY_TOOL in self.tools or tool in self.tools

    def identity(self) -> list[Any]:
        """Return the fields that decide what is run or contacted, and with which credentials."""
        if self.is_remote:
            return [self.type, self.url, sorted(self.headers.items())]
        return [self.command, self.args, sorted(self.env.items()), self.cwd]

    def texts(self) -> dict[str, str]:
        """Return each text under a location such as `url`, `args.0` or `env.KEY`."""
        texts = {"command": self.command, "url": self.url}
        texts |= {f"args.{index}": word for index, word in enumerate(self.args)}
        texts |= {f"env.{name}": value for name, value in self.env.items()}
        return texts | {f"headers.{name}": value for name, value in self.headers.items()}

    def names_a_file_in(self, folder: Path) -> bool:
        """Return True if the command line holds a relative path that exists in `folder`."""
        words = [self.command, *self.args] if "/" in self.command else self.args
        relative = (word for word in words if word and not os.path.isabs(word))
        return not self.is_remote and any(os.path.exists(folder / word) for word in relative)

    def target(self) -> str:
        """Return the URL or the command line, with secrets masked."""
        fields = self.shown()
        return (
            str(fields["url"]) if self.is_remote else joined([fields["command"], *fields["args"]])
        )

    def shown(self) -> dict[str, Any]:
        """Return the fields that apply to this type of server, with secrets masked."""
        others = {"command", "args", "env", "cwd"} if self.is_remote else {"url", "headers"}
        fields: dict[str, Any] = masked(self.model_dump(exclude=others))
        return fields


def switches(fields: Mapping[str, Any]) -> dict[str, bool]:
    """Return other tools' keys for `enabled` here, each with the value that means on."""
    keys = (key for key, value in fields.items() if value not in (None, ""))
    return {key: _SWITCHES[folded(key)] for key in keys if folded(key) in _SWITCHES}


def put_switch(fields: dict[str, Any], enabled: bool) -> None:
    found = switches(fields)
    fields |= {key: on == enabled for key, on in found.items()}
    if not found or key_in(fields, "enabled") in fields:
        put(fields, "enabled", enabled)


def joined(words: Sequence[str]) -> str:
    """Join words into a command line, quoting only those that need it."""
    plain = (word and not any(c.isspace() or c in "'\"\\" for c in word) for word in words)
    return " ".join(
        w if is_plain else shlex.quote(w) for w, is_plain in zip(words, plain, strict=True)
    )


def complete_server(name: str, fields: Mapping[str, Any]) -> McpServer:
    """Build a server from these fields, or raise if they do not say how to reach it."""
    with refusing_bad_shape(None, f"{name}: "):
        server = McpServer.interpret(dict(fields))
    if server.is_remote and not (is_url(server.url) or server.url.startswith("${")):
        raise InvalidValueError(f"{name} needs a URL", "Give one that starts with http.")
    if not server.is_remote and not server.command:
        raise InvalidValueError(f"{name} needs a command", "Give the program that runs it.")
    return server.model_copy(update={"name": name})


def anchored(name: str, fields: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Set `cwd` to `folder` if the definition names a file there, so it works anywhere."""
    server = complete_server(name, fields)
    needs_folder = not server.cwd and server.names_a_file_in(folder)
    return fields | {"cwd": str(folder)} if needs_folder else fields


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def named_values(lines: Iterable[str], what: str) -> dict[str, str]:
    """Parse typed lines of `NAME=value` or `Name: value`. An error never repeats the value."""
    values = {}
    for number, line in enumerate(lines, 1):
        if match := re.fullmatch(r"\s*([\w.-]+)\s*[=:](.*)", line, re.DOTALL):
            values[match[1]] = match[2].strip()
        elif line.strip():
            raise InvalidValueError(f"{what} {number} has no name", "Write it as NAME=VALUE.")
    return values


def _interpret(raw: Any) -> dict[str, tuple[McpServer, Origin | None]]:
    root = key_in(an_object(raw), *ROOT_KEYS)
    servers = raw.get(root) or {}
    if not isinstance(servers, dict):
        raise ShapeError("expected an object of servers by name", (root,))
    return {
        name: (
            McpServer.interpret(fields, (root, name)).model_copy(update={"name": name}),
            Origin.of_record(fields),
        )
        for name, fields in servers.items()
        if fields is not None
    }


class McpServers:
    """Our MCP servers. An imported one gets its secret values from its source, by `read_origin`."""

    def __init__(
        self, folder: Folder, read_origin: Callable[[Origin], McpServer | None] = lambda _: None
    ) -> None:
        self._read_origin = read_origin
        self.path = existing_spelling(folder.root, "mcp_servers.json")
        self._file = JsonFile(folder, self.path, _interpret)

    def list(self) -> list[McpServer]:
        return [self._resolved(*entry) for entry in self._file.read().values()]

    def get(self, name: str) -> McpServer:
        servers = self._file.read()
        if name not in servers:
            raise self._unknown(name)
        return self._resolved(*servers[name])

    def origins(self) -> dict[str, Origin]:
        """Return the source of each server that takes values from another config."""
        return {name: origin for name, (_, origin) in self._file.read().items() if origin}

    def add(self, name: str, fields: Mapping[str, Any]) -> McpServer:
        return self.add_all({name: fields})[0]

    def add_all(self, definitions: Mapping[str, Mapping[str, Any]]) -> Sequence[McpServer]:
        """Add all of these in one write, or none."""
        records = {}
        for name, fields in definitions.items():
            checked_name(name, "a server's name")
            given = json_value(dict(fields))
            usual = {"enabled": True, "description": "", "builtin": False, "tools": [EVERY_TOOL]}
            if switches(given):
                del usual["enabled"]
            records[name] = {"type": complete_server(name, given).type} | usual | given

        def change(raw: dict[str, Any]) -> None:
            servers = section(raw, *ROOT_KEYS)
            if taken := [name for name in records if servers.get(name) is not None]:
                fix = "Pick another name, or remove that server first."
                raise ConflictError(f"there is already a server {taken[0]!r}", fix, self.path)
            servers.update(records)

        if records:
            self._file.edit(change, f"add {', '.join(records)}")
        added = (
            (complete_server(n, record), Origin.of_record(record)) for n, record in records.items()
        )
        return [self._resolved(*entry) for entry in added]

    def update(self, name: str, fields: Mapping[str, Any]) -> McpServer:
        """Change these fields of a server, and no others. None removes a field."""
        given = json_value(dict(fields))

        def change(servers: dict[str, Any]) -> Any:
            # A caller hands back the values that it read, and those must stay in their source.
            values = self._values(
                McpServer.interpret(servers[name]), Origin.of_record(servers[name])
            )
            stand_ins = {value: stand_in for stand_in, value in values.items()}
            for key, value in given.items():
                if value is None:
                    servers[name].pop(key_in(servers[name], key), None)
                elif folded(key) == "enabled":
                    put_switch(servers[name], checked(Flag, value, key))
                else:
                    put(servers[name], key, swapped(value, stand_ins))
            if given.keys() & {"type", "command", "url"}:
                complete_server(name, servers[name])
            return servers[name]

        saved = self._edit_existing(name, change, f"change {name}")
        server = McpServer.interpret(saved).model_copy(update={"name": name})
        return self._resolved(server, Origin.of_record(saved))

    def set_enabled(self, name: str, enabled: bool) -> None:
        self.update(name, {"enabled": enabled})

    def allow_tool(self, name: str, tool: str, allowed: bool, offered: Sequence[str]) -> None:
        """Switch one of the tools that a server offers. With all on, the list is `*` again."""

        def change(servers: dict[str, Any]) -> None:
            listed = McpServer.interpret(servers[name]).tools
            others = [t for t in (offered if EVERY_TOOL in listed else listed) if t != tool]
            tools = [*others, tool] if allowed else others
            put(servers[name], "tools", [EVERY_TOOL] if set(tools) >= {tool, *offered} else tools)

        self._edit_existing(name, change, f"switch {tool} of {name}")

    def remove(self, name: str) -> None:
        def change(servers: dict[str, Any]) -> None:
            if McpServer.interpret(servers[name]).builtin:
                raise ReadOnlyError(f"{name!r} is built in", "Disable it instead.", self.path)
            del servers[name]

        self._edit_existing(name, change, f"remove {name}")

    def _values(self, server: McpServer, origin: Origin | None) -> dict[str, str]:
        source = self._read_origin(origin) if origin else None
        return origin.values_in(source.texts(), server.url) if origin and source else {}

    def _resolved(self, server: McpServer, origin: Origin | None) -> McpServer:
        if not (values := self._values(server, origin)):
            return server
        fields = {field: swapped(getattr(server, field), values) for field in REACH_FIELDS}
        return server.model_copy(update=fields)

    def _edit_existing(self, name: str, change: Callable[[dict[str, Any]], Any], note: str) -> Any:
        def on_servers(raw: dict[str, Any]) -> Any:
            servers = section(raw, *ROOT_KEYS)
            if servers.get(name) is None:
                raise self._unknown(name)
            return change(servers)

        return self._file.edit(on_servers, note)

    def _unknown(self, name: str) -> NotFoundError:
        return NotFoundError(f"there is no server {name!r}", "See `mindpane mcp list`.", self.path)
