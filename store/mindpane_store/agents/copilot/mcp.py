"""GitHub Copilot CLI's MCP servers and hooks."""

from collections.abc import Sequence

from mindpane_store.files.change import Edit
from mindpane_store.mcp.dialect import Config, Dialect, NameList
from mindpane_store.mcp.hooks import session_start
from mindpane_store.parsing.config_document import Settings


class Mcp(Dialect):
    kind, title = "copilot", "Copilot CLI"
    folder, folder_variable = "~/.copilot", "COPILOT_HOME"
    user_files, project_files = ("mcp-config.json",), (".github/mcp.json",)
    types = {"stdio": "local", "http": "http", "sse": "sse"}
    keys = {"description": ""}
    placeholders = (":-",)
    has_bare_variables = True

    def reshape(self, fields: Settings) -> None:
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
