"""Qwen Code's MCP servers and hooks, which it has from Gemini CLI."""

from fnmatch import fnmatchcase
from functools import partial

from mindpane_store.agents.gemini import mcp as gemini
from mindpane_store.model.mcp.dialect import Config, readable_settings
from mindpane_store.model.mcp.hooks import GuardHook
from mindpane_store.model.mcp.tool_limits import ToolLimit, permission_limits


class Mcp(gemini.Mcp):
    project_files = (".qwen/settings.json", ".mcp.json")
    borrowed_files = (".mcp.json",)
    types = {"stdio": "", "http": "http", "sse": ""}
    bare_url = "sse"
    detects_transport = False
    placeholders = escaped_fields = ()

    def writable_configs(self) -> list[Config]:
        """Leave out `.mcp.json`, in which Qwen Code expands no variables."""
        return [config for config in self.configs() if not self.borrows(config)]

    def is_among(self, name: str, listed: list[str]) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in listed)

    def tool_limits(self, name: str) -> list[ToolLimit]:
        limits = super().tool_limits(name)
        for path in self.settings_files:
            limits += permission_limits(readable_settings(path), name, path)
        return limits


GUARD = GuardHook(partial(gemini.guard_edits, event="PreToolUse"))
