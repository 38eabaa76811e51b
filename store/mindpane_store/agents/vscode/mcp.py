"""VS Code's MCP servers. It takes a user's hooks from Copilot's folder."""

from collections.abc import Sequence
from pathlib import Path

from mindpane_store.files.change import Edit
from mindpane_store.model.mcp.dialect import Dialect
from mindpane_store.model.mcp.hooks import added_context, session_start


class Mcp(Dialect):
    user_files, project_files = ("mcp.json",), (".vscode/mcp.json",)
    root = "servers"
    types = {"stdio": "stdio", "http": "http", "sse": "sse"}
    keys = {"tools": "", "description": ""}
    variable = "${{env:{}}}"
    placeholders = "workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator", "/"
    own_variables = r"cwd|execPath|workspaceRoot|(?:relativeF|f)ile\w*|lineNumber|selectedText"
    detects_transport = has_hidden_tool_switches = True

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        path = Path.home() / ".copilot/hooks/mindpane-vscode.json"
        return [session_start(path, command, is_flat=True)]

    def hook_output(self, brief: str) -> object:
        return added_context(brief)
