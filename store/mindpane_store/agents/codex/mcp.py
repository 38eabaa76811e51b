"""Codex's MCP servers and hooks. It has no placeholders, but fields that name variables."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from mindpane_store.files.change import Edit
from mindpane_store.model.mcp.dialect import Config, Dialect, readable_settings, settings_in
from mindpane_store.model.mcp.hooks import SECONDS, GuardHook, handlers, is_ours, our_hook
from mindpane_store.model.mcp.tool_limits import strings_at
from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.config_document import Settings, within

_VARIABLE = re.compile(r"(Bearer )?\$\{(\w+)(?::-)?\}")


class Mcp(Dialect):
    user_files, project_files = ("config.toml",), (".codex/config.toml",)
    telltale_files = user_files
    root = "mcp_servers"
    types = {"stdio": "", "http": ""}
    keys = {"headers": "http_headers", "tools": "enabled_tools", "description": ""}
    variable = ""
    merges_scopes = True
    deny_key = "disabled_tools"
    has_switch = True
    connect_note = (
        "Codex runs only the hooks that you have trusted. `trusted_hash` trusts this one."
    )

    def accepted_name(self, name: str) -> str:
        return re.sub(r"[^a-zA-Z0-9_:@/.-]+", "-", name) or "server"

    @cached_property
    def _requirements(self) -> tuple[Path, object]:
        path = Path(self.agent.managed.folder.locate(), "requirements.toml")
        return path, readable_settings(path).get(self.root)

    def forbidding_file(self, config: Config, name: str, fields: Settings) -> Path | None:
        path, allowed = self._requirements
        if config.plugin or not isinstance(allowed, dict):
            return None
        return None if _has_identity(fields, value_at(allowed, (name, "identity"))) else path

    def reshape(self, fields: Settings, config: Config) -> None:
        for key in fields.keys() & {"env", "headers"}:
            for name, value in [*fields[key].items()]:
                found = _VARIABLE.fullmatch(value)
                bearer, variable = found.groups() if found else ("", "")
                if key == "env" and variable == name and not bearer:
                    fields.setdefault("env_vars", []).append(name)
                elif key == "headers" and bearer and name.lower() == "authorization":
                    fields["bearer_token_env_var"] = variable
                elif key == "headers" and variable and not bearer:
                    fields.setdefault("env_http_headers", {})[name] = variable
                else:
                    continue
                del fields[key][name]
            if not fields[key]:
                del fields[key]

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return _trusted_hook("SessionStart", self.home, shlex.join(command) if command else None)


def _has_identity(fields: Settings, identity: Any) -> bool:
    if not isinstance(identity, dict):
        return False
    if "url" in identity:
        return _matches(identity["url"], fields.get("url"))
    if not isinstance(command := identity.get("command"), dict):
        return _matches(command, fields.get("command"))
    wanted, given = command.get("args"), strings_at(fields, "args")
    has_arguments = isinstance(wanted, list) and len(wanted) == len(given)
    is_program = command.get("executable") == fields.get("command")
    return is_program and has_arguments and all(map(_matches, command["args"], given))


def _matches(wanted: object, value: object) -> bool:
    if not (isinstance(wanted, dict) and isinstance(value, str)):
        return wanted == value
    if wanted.get("match") == "regex":
        with suppress(re.error):
            return bool(re.fullmatch(str(wanted.get("expression")), value))
    text = str(wanted.get("value"))
    return value.startswith(text) if wanted.get("match") == "prefix" else value == text


def _trusted_hook(event: str, home: Path, command: str | None) -> list[Edit]:
    """Return the edits that set or remove our hook, with the user's trust in it."""
    hooks, config = home / "hooks.json", home / "config.toml"
    groups = settings_in(hooks, "hooks").get(event)
    groups = groups if isinstance(groups, list) else []
    places = (
        f"{group}:{place}"
        for group, entry in enumerate(groups)
        for place, hook in enumerate(handlers(entry))
        if is_ours(hook)
    )
    place = next(places, None) or (command and f"{len(groups)}:0")
    name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
    key = f"{os.path.realpath(home)}/hooks.json:{name}:{place}"

    def trust(settings: Settings) -> None:
        state = within(settings, ("hooks", "state"), config, make=bool(command))
        if command:
            within(state, (key,), config, make=True)["trusted_hash"] = _identity(name, command)
        else:
            state.pop(key, None)

    return [Edit.of_settings(config, trust), our_hook(hooks, command, event)]


def _identity(event: str, command: str) -> str:
    hook = {"type": "command", "command": command, "timeout": SECONDS, "async": False}
    identity = {"event_name": event, "hooks": [hook]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


GUARD = GuardHook(partial(_trusted_hook, "PreToolUse"))
