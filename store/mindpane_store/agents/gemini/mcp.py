"""Gemini CLI's MCP servers and hooks."""

from collections.abc import Sequence

from mindpane_store.files.change import Edit
from mindpane_store.mcp.dialect import Config, Dialect, NameList, settings_in
from mindpane_store.mcp.hooks import SECONDS, added_context, session_start
from mindpane_store.parsing.config_document import Settings

_SWITCHES = "mcp-server-enablement.json"  # What `gemini mcp disable` writes.


class Mcp(Dialect):
    kind, title = "gemini", "Gemini CLI"
    folder, folder_variable = "~/.gemini", "GEMINI_CLI_HOME/.gemini"
    user_files, project_files = ("settings.json",), (".gemini/settings.json",)
    keys = {"tools": "includeTools"}
    placeholders: Sequence[str] = (":-",)
    has_bare_variables = True

    def reshape(self, fields: Settings) -> None:
        if fields.get("type") == "http":
            del fields["type"]
            fields["httpUrl"] = fields.pop("url")

    def off_lists(self, config: Config) -> Sequence[NameList]:
        paths = dict.fromkeys([config.path, *(other.path for other in self.configs())])
        return [NameList(path, ("mcp", "excluded")) for path in paths]

    def is_off(self, config: Config, name: str) -> bool:
        switch = settings_in(self.home / _SWITCHES, name.lower())
        return switch.get("enabled") is False or super().is_off(config, name)

    def switch(self, config: Config, name: str, enabled: bool) -> list[Edit]:
        forget = Edit.of_settings(self.home / _SWITCHES, lambda off: off.pop(name.lower(), None))
        return super().switch(config, name, enabled) + [forget] * enabled

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return [session_start(self.home / "settings.json", command, timeout=SECONDS * 1000)]

    def hook_output(self, brief: str) -> object:
        return added_context(brief)
