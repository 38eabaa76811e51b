"""Translate a server between any agent's dialect and ours. No placeholder is filled in."""

import os
import re
from functools import partial
from typing import Any

from mindpane_store.errors import InvalidValueError
from mindpane_store.model.mcp.dialect import Config, Dialect
from mindpane_store.model.sessions.fields import object_of
from mindpane_store.state.mcp.servers import EVERY_TOOL, McpServer
from mindpane_store.text.keys import folded, in_texts, pick
from mindpane_store.text.parsing.config_document import Settings

_COPIED = ("type", "description", "command", "args", "env", "cwd", "url", "headers")
_TOOL_LISTS = "enabled_tools", "includeTools", "tools"
DENY_LISTS = "disabled_tools", "excludeTools", "disabledTools"
_TRANSLATED = (
    *(*_TOOL_LISTS, "httpUrl", "env_vars", "bearer_token_env_var", "environment"),
    *("http_headers", "env_http_headers", "enabled", "disabled", "name", *DENY_LISTS),
)
_KNOWN_KEYS = frozenset(map(folded, (*_COPIED, *_TRANSLATED)))
PLACEHOLDER = re.compile(r"\$\{(env:|input:)?([A-Za-z_][\w.-]*|/)(?::-([^}]*))?\}")
PLACES = "workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator", "/"
_BARE_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")
_BRACED_VARIABLE = re.compile(r"(?<!\$)\{env:(\w+)\}")


def read_fields(raw: Settings, dialect: type[Dialect]) -> Settings:
    """Translate an entry into our fields. Every dialect's keys count, as people paste entries."""
    fields = {key: pick(raw, key) for key in _COPIED}
    tools = (pick(raw, key) for key in _TOOL_LISTS)
    fields["tools"] = next((names for names in tools if _is_name_list(names)), None)
    if isinstance(words := fields["command"], list) and words:
        fields |= {"command": words[0], "args": words[1:]}
    if http_url := pick(raw, "httpUrl"):
        fields |= {"type": "http", "url": http_url}
    elif fields["url"] and not fields["command"] and not declares_transport(raw):
        is_sse = str(fields["url"]).partition("?")[0].rstrip("/").endswith("/sse")
        fields["type"] = "sse" if is_sse and "sse" in dialect.types else dialect.bare_url
    # Codex names variables where the others write placeholders.
    named = object_of(pick(raw, "env_http_headers"))
    headers = object_of(pick(raw, "http_headers")) | {k: f"${{{v}}}" for k, v in named.items()}
    if token := pick(raw, "bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    passed = pick(raw, "env_vars")
    env = {v: f"${{{v}:-}}" for v in (passed if isinstance(passed, list) else ()) if type(v) is str}
    for key, more in (("headers", headers), ("env", env | object_of(pick(raw, "environment")))):
        if more:
            fields[key] = more | object_of(fields[key])
    return {
        key: in_texts(value, partial(_with_our_variables, dialect=dialect, field=key))
        for key, value in fields.items()
        if value is not None
    }


def declares_transport(raw: Settings) -> bool:
    """Return False if the entry leaves it to the agent to choose between HTTP and SSE."""
    return not raw or bool(pick(raw, "httpUrl")) or pick(raw, "type") not in (None, "", "remote")


def _with_our_variables(text: str, dialect: type[Dialect], field: str) -> str:
    if not dialect.has_bare_variables:
        return _BRACED_VARIABLE.sub(r"${\1}", text)
    if field in dialect.escaped_fields:
        return re.sub(r"\\\$|\$([A-Za-z_]\w*)", lambda m: f"${{{m[1]}}}" if m[1] else "$", text)

    def spelling(match: re.Match[str]) -> str:
        # The agent leaves an unset `$word` as it is, so in `pa$word` it is part of a password.
        is_inside_word = text[: match.start()][-1:].isalnum()
        is_variable = match[1] in os.environ or (match[1].isupper() and not is_inside_word)
        return f"${{{match[1]}}}" if is_variable else match[0]

    return _BARE_VARIABLE.sub(spelling, text)


def left_out(raw: Settings) -> list[str]:
    """Return notes on the keys that `read_fields` drops."""
    lost = (
        k for k, v in raw.items() if v and (folded(k) not in _KNOWN_KEYS or _is_tool_table(k, v))
    )
    return [f"{key} is left out" for key in lost]


def write_fields(server: McpServer, dialect: Dialect, config: Config) -> tuple[Settings, list[str]]:
    """Spell a server in an agent's dialect, with notes on what that dialect cannot express."""
    transport, notes = server.type if server.is_remote else "stdio", list[str]()
    if transport not in dialect.types:
        cause = f"{dialect.title} has no {transport} servers in its config"
        raise InvalidValueError(cause, f"It takes {' and '.join(dialect.types)} servers there.")
    names = ("url", "headers") if server.is_remote else ("command", "args", "env", "cwd")
    fields = {name: getattr(server, name) for name in (*names, "description")}
    fields = {"type": dialect.types[transport]} | fields
    fields = {name: value for name, value in fields.items() if value}
    if EVERY_TOOL not in server.tools:
        fields["tools"] = server.tools
    for name in [name for name in fields if dialect.keys.get(name) == ""]:
        notes.append(f"{name} is left out, as {dialect.title} has no such field")
        del fields[name]
    fields = in_texts(fields, lambda text: text.replace("${env:", "${"))
    if dialect.has_bare_variables:
        for name, value in fields.items():
            fields[name] = in_texts(value, partial(_with_literal_dollars, name, dialect, notes))
    dialect.reshape(fields, config)
    fields = in_texts(fields, lambda text: _spelt(text, dialect, notes))
    return {dialect.keys.get(k) or k: v for k, v in fields.items()}, [*dict.fromkeys(notes)]


def _with_literal_dollars(field: str, dialect: Dialect, notes: list[str], text: str) -> str:
    """Protect each `$word` from an agent that would take it for a variable."""
    words = re.findall(r"\$(\w+)", text)
    can_escape = field in dialect.escaped_fields
    # The note leaves the word out, since it may be part of a password.
    if any(word in os.environ or not can_escape for word in words):
        notes.append(
            f"{field} has a literal $, and {dialect.title} replaces $word "
            "if a variable of that name is set"
        )
    elif words:
        notes.append(
            f"a literal $ in {field} is written as \\$, or {dialect.title} would expand it"
        )
    return re.sub(r"\$(?=[A-Za-z_])|(?<=\\)\$(?!\{)", r"\\$", text) if can_escape else text


def _spelt(text: str, dialect: Dialect, notes: list[str]) -> str:
    def spelling(match: re.Match[str]) -> str:
        prefix, name, default = match.groups()
        shown = f"${{{prefix or ''}{name}}}"  # A default may be a secret.
        feature = prefix or (name if name in PLACES else "" if default is None else ":-")
        if feature and feature in dialect.placeholders:
            return match[0]
        if feature in ("pathSeparator", "/"):
            return os.sep
        if not dialect.variable or (feature in PLACES and feature != "userHome"):
            notes.append(f"{dialect.title} does not fill in {shown}, and passes it on as text")
            return match[0]
        if prefix:
            name = re.sub(r"\W", "_", name).upper()
            notes.append(f"{dialect.title} does not ask for {match[0]}, so export {name}")
        elif default:
            notes.append(f"the default for {name} is left out, so export {name}")
        return dialect.variable.format("HOME" if feature == "userHome" else name)

    return PLACEHOLDER.sub(spelling, text)


def runnable(fields: Settings, config: Config) -> Settings:
    """Make a server's fields independent of the folder in which mindpane is started."""
    if not (project := config.project):
        return fields

    def placed(text: str) -> str:
        text = text.replace("${workspaceFolderBasename}", project.name)
        return text.replace("${workspaceFolder}", str(project))

    fields = dict(in_texts(fields, placed))
    if fields.get("command"):
        folder = str(fields.get("cwd") or "")
        fields["cwd"] = folder if folder.startswith(("~", "$")) else str(project / folder)
    return fields


def essence(server: McpServer) -> list[Any]:
    """Return a value that is equal for two definitions that run the same thing."""
    plain = in_texts(server.model_dump(), lambda t: PLACEHOLDER.sub(r"${\2}", t))
    names = ("url", "headers") if server.is_remote else ("command", "args", "env")
    return [plain[name] for name in names]


def _is_tool_table(key: str, value: Any) -> bool:
    """Return True if `tools` holds settings for each tool, and not a list of allowed tools."""
    return key == "tools" and not _is_name_list(value)


def _is_name_list(value: Any) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict) for item in value)
