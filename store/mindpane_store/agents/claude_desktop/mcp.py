"""Claude Desktop's MCP servers. It has no hooks, projects or placeholders."""

from mindpane_store.model.mcp.dialect import Dialect


class Mcp(Dialect):
    user_files = ("claude_desktop_config.json",)
    types = {"stdio": ""}
    variable = ""
    has_hidden_tool_switches = True
    connect_note = "Claude Desktop works in no project, so it gets the memory of this one."

    def project_argument(self) -> str:
        return str(self.project)
