"""Cursor's MCP servers and hooks. The editor and the command line share them."""

from collections.abc import Sequence

from mindpane_store.files.change import Edit
from mindpane_store.mcp.dialect import Dialect
from mindpane_store.mcp.hooks import session_start


class Mcp(Dialect):
    kind, title = "cursor", "Cursor"
    folder = "~/.cursor"
    user_files, project_files = ("mcp.json",), (".cursor/mcp.json",)
    types = {"stdio": "", "http": "", "sse": ""}
    variable = "${{env:{}}}"
    placeholders = "workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator", "/"
    project_variable = "CURSOR_PROJECT_DIR"

    def project_argument(self) -> str:
        return "${workspaceFolder}"

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return [session_start(self.home / "hooks.json", command, "sessionStart", is_flat=True)]

    def hook_output(self, brief: str) -> object:
        return {"additional_context": brief}
