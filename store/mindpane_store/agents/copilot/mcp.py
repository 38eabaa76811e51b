"""GitHub Copilot CLI's MCP servers and hooks."""

import os
from collections.abc import Sequence
from pathlib import Path

from mindpane_store.files.change import Edit
from mindpane_store.model.mcp.dialect import Config, Dialect, NameList
from mindpane_store.model.mcp.hooks import GuardHook, our_hook, session_start
from mindpane_store.text.parsing.config_document import Settings


class Mcp(Dialect):
    user_files, project_files = ("mcp-config.json",), (".mcp.json", ".github/mcp.json")
    new_files, borrowed_files = (".github/mcp.json",), (".mcp.json",)
    types = {"stdio": "local", "http": "http", "sse": "sse"}
    keys = {"description": ""}
    placeholders = (":-",)
    has_bare_variables = True

    def replacement_of(self, config: Config) -> Config | None:
        preferred = config._replace(path=self.project / ".mcp.json")
        is_ignored = config.project and config != preferred and os.path.exists(preferred.path)
        return preferred if is_ignored else None

    def creation_notes(self, path: Path) -> list[str]:
        own = self.project / ".github/mcp.json"
        if path != self.project / ".mcp.json" or not os.path.exists(own):
            return []
        return [f"{self.title} ignores {own} once {path} exists"]

    def reshape(self, fields: Settings, config: Config) -> None:
        if self.borrows(config):  # Claude Code reads it too, and does not know the type `local`.
            fields["type"] = "stdio" if "command" in fields else fields["type"]
            return
        if "command" in fields:
            fields.setdefault("args", [])
        fields.setdefault("tools", ["*"])

    def off_lists(self, config: Config) -> Sequence[NameList]:
        return [NameList(self.home / "settings.json", ("disabledMcpServers",))]

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        path = self.home / "hooks/mindpane.json"
        return [session_start(path, command, "sessionStart", is_flat=True)]

    def hook_output(self, brief: str) -> object:
        return {"additionalContext": brief}


def _guard_edits(home: Path, command: str | None) -> list[Edit]:
    return [our_hook(home / "hooks/mindpane.json", command, "preToolUse", is_flat=True)]


GUARD = GuardHook(_guard_edits, "flat")
