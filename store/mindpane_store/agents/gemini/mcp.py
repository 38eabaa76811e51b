"""Gemini CLI's MCP servers and hooks."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from mindpane_store.files.change import Edit
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.mcp.dialect import (
    Config,
    Dialect,
    NameList,
    readable_settings,
    settings_in,
)
from mindpane_store.model.mcp.hooks import (
    SECONDS,
    GuardHook,
    added_context,
    our_hook,
    session_start,
)
from mindpane_store.model.mcp.tool_limits import ToolLimit, matching_limits, strings_at
from mindpane_store.text.parsing.config_document import Settings

_SWITCHES = "mcp-server-enablement.json"  # What `gemini mcp disable` writes.


class Mcp(Dialect):
    user_files = telltale_files = ("settings.json",)
    project_files: Sequence[str] = (".gemini/settings.json",)
    keys = {"tools": "includeTools"}
    placeholders: Sequence[str] = (":-",)
    has_bare_variables = detects_transport = True
    escaped_fields: Sequence[str] = ("env", "headers")
    deny_key = "excludeTools"

    def reshape(self, fields: Settings, config: Config) -> None:
        if fields.get("type") == "http":
            del fields["type"]
            fields["httpUrl"] = fields.pop("url")

    @property
    def settings_files(self) -> list[Path]:
        return [config.path for config in self.configs() if not self.borrows(config)]

    def off_lists(self, config: Config) -> Sequence[NameList]:
        paths = sorted(self.settings_files, key=lambda path: path != config.path)
        return [NameList(path, ("mcp", "excluded")) for path in paths]

    def _allow_lists(self) -> list[NameList]:
        """Return the lists outside which no server is started."""
        lists = (NameList(path, ("mcp", "allowed")) for path in self.settings_files)
        return [allowed for allowed in lists if allowed.names()]

    def switched_off(self, config: Config, names: Collection[str]) -> set[str]:
        excluded = [name for one in self.off_lists(config) for name in one.names()]
        off = {name for name in names if self.is_among(name, excluded)}
        for allowed in self._allow_lists():
            listed = allowed.names()
            off |= {name for name in names if not self.is_among(name, listed)}
        switches = self.home / _SWITCHES
        return off | {n for n in names if settings_in(switches, n.lower()).get("enabled") is False}

    @cached_property
    def _policies(self) -> dict[Path, Settings]:
        under, over = Probe().managed(self.agent)
        return {path: readable_settings(path) for path in (*over, *under)}

    def forbidding_file(self, config: Config, name: str, fields: Settings) -> Path | None:
        for path, settings in self._policies.items():
            allowed, excluded = (strings_at(settings, "mcp", k) for k in ("allowed", "excluded"))
            if self.is_among(name, excluded) or (allowed and not self.is_among(name, allowed)):
                return path
        return None

    def is_among(self, name: str, listed: list[str]) -> bool:
        return name in listed

    def switch(self, config: Config, name: str, enabled: bool) -> list[Edit]:
        edits = super().switch(config, name, enabled)
        if enabled:
            path = self.home / _SWITCHES
            edits.append(Edit.of_settings(path, lambda off: off.pop(name.lower(), None)))
            edits += [allowed.put(name, True) for allowed in self._allow_lists()]
        return edits

    def tool_limits(self, name: str) -> list[ToolLimit]:
        limits = []
        for path in self.settings_files:
            settings = readable_settings(path)
            rules = strings_at(settings, "tools", "exclude") + strings_at(settings, "excludeTools")
            for form in ("mcp_{}_", "mcp__{}__", "{}__"):
                limits += matching_limits(rules, name, form, path)
        for settings_file in self.settings_files:
            for path in sorted(settings_file.parent.glob("policies/*.toml")):
                limits += _policy_limits(path, name)
        return limits

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return [session_start(self.home / "settings.json", command, timeout=SECONDS * 1000)]

    def hook_output(self, brief: str) -> object:
        return added_context(brief)


def _policy_limits(path: Path, server: str) -> list[ToolLimit]:
    """Return the limits that a file of the policy engine puts on a server's tools."""
    rules, limits = readable_settings(path).get("rule"), list[ToolLimit]()
    for rule in rules if isinstance(rules, list) else ():
        if not isinstance(rule, dict) or rule.get("decision") not in ("deny", "ask_user"):
            continue
        tools = strings_at(rule, "toolName") or [str(rule.get("toolName", "*"))]
        is_denial = rule["decision"] == "deny" and not rule.keys() & {"argsPattern", "modes"}
        if "mcpName" not in rule:
            limits += matching_limits(tools, server, "mcp_{}_", path, is_denial=is_denial)
        elif rule["mcpName"] in (server, "*"):
            limits += [ToolLimit(tool, path, is_denial) for tool in tools]
    return limits


def guard_edits(home: Path, command: str | None, event: str = "BeforeTool") -> list[Edit]:
    return [our_hook(home / "settings.json", command, event, timeout=SECONDS * 1000)]


GUARD = GuardHook(guard_edits, "decision")
