"""Claude Desktop's MCP servers. It has no hooks, projects or placeholders."""

from pathlib import Path

from mindpane_store import system
from mindpane_store.model.mcp.dialect import Dialect


class Mcp(Dialect):
    kind, title = "claude-desktop", "Claude Desktop"
    user_files = ("claude_desktop_config.json",)
    types = {"stdio": ""}
    variable = ""
    has_hidden_tool_switches = True
    connect_note = "Claude Desktop works in no project, so it gets the memory of this one."

    @property
    def home(self) -> Path:
        return system.desktop_config_folder() / "Claude"

    def project_argument(self) -> str:
        return str(self.project)
