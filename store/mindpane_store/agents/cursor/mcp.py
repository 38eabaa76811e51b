"""Cursor's MCP servers and hooks. The editor and the command line share them."""

from collections.abc import Sequence
from pathlib import Path

from mindpane_store.files.change import Edit
from mindpane_store.files.locations import absolute
from mindpane_store.model.identity import Home
from mindpane_store.model.mcp.dialect import Dialect, readable_settings
from mindpane_store.model.mcp.hooks import GuardHook, our_hook, session_start
from mindpane_store.model.mcp.tool_limits import ToolLimit, matching_limits, strings_at

# The variable moves only the command line's own settings, and not `mcp.json`, hooks or skills.
_CLI_SETTINGS = Home("~/.cursor", "CURSOR_CONFIG_DIR")


class Mcp(Dialect):
    user_files, project_files = ("mcp.json",), (".cursor/mcp.json",)
    types = {"stdio": "", "http": "", "sse": ""}
    variable = "${{env:{}}}"
    placeholders = "workspaceFolder", "workspaceFolderBasename", "userHome", "pathSeparator", "/"
    project_variable = "CURSOR_PROJECT_DIR"
    detects_transport = has_hidden_tool_switches = True

    def tool_limits(self, name: str) -> list[ToolLimit]:
        limits, cli_folder = [], absolute(_CLI_SETTINGS.locate())
        for path in (self.project / ".cursor/cli.json", cli_folder / "cli-config.json"):
            rules = strings_at(readable_settings(path), "permissions", "deny")
            tools = [rule[4:-1] for rule in rules if rule.startswith("Mcp(")]
            limits += matching_limits(tools, name, "{}:", path)
        return limits

    def project_argument(self) -> str:
        return "${workspaceFolder}"

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return [session_start(self.home / "hooks.json", command, "sessionStart", is_flat=True)]

    def hook_output(self, brief: str) -> object:
        return {"additional_context": brief}


def _guard_edits(home: Path, command: str | None) -> list[Edit]:
    return [our_hook(home / "hooks.json", command, "preToolUse", is_flat=True)]


GUARD = GuardHook(
    _guard_edits, "permission", "Cursor's guard follows its manual, and has not been tried in it"
)
