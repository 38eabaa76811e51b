"""opencode's MCP servers."""

from collections.abc import Iterator

from mindpane_store.model.mcp.dialect import Config, Dialect, readable_settings
from mindpane_store.model.mcp.tool_limits import ToolLimit, matching_limits
from mindpane_store.model.sessions.fields import object_of
from mindpane_store.text.parsing.config_document import Settings


class Mcp(Dialect):
    user_files = "opencode.jsonc", "opencode.json", "config.json"
    project_files = (
        *(".opencode/opencode.jsonc", ".opencode/opencode.json"),
        *("opencode.jsonc", "opencode.json"),
    )
    telltale_files = "opencode.json", "opencode.jsonc"
    new_files = ("opencode.json",)
    merges_scopes = detects_transport = True
    root = "mcp"
    types = {"stdio": "local", "http": "remote", "sse": "remote"}
    keys = {"env": "environment", "tools": "", "description": ""}
    variable = "{{env:{}}}"
    has_switch = True
    # It has no hooks, and any plugin makes its start wait for npm, for a minute if it is offline.
    is_briefed_by_server = True

    def tool_limits(self, name: str) -> list[ToolLimit]:
        limits = []
        for config in self.configs():
            for rule, is_denial in _rules(readable_settings(config.path)):
                limits += matching_limits([rule], name, "{}_", config.path, is_denial=is_denial)
        return limits

    def reshape(self, fields: Settings, config: Config) -> None:
        if "command" in fields:
            fields["command"] = [fields["command"], *fields.pop("args", ())]


def _rules(settings: Settings) -> Iterator[tuple[str, bool]]:
    """Yield each pattern of tools that is limited, and whether it is denied to every agent."""
    for holder in (settings, *map(object_of, object_of(settings.get("agent")).values())):
        for key in ("tools", "permission"):
            for pattern, verdict in object_of(holder.get(key)).items():
                if verdict not in (True, "allow"):
                    yield pattern, holder is settings and verdict in (False, "deny")
