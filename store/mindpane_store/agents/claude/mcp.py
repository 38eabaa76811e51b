"""Claude Code's MCP servers and hooks."""

import os
from collections.abc import Sequence
from pathlib import Path

from mindpane_store.files.change import Edit
from mindpane_store.mcp.dialect import Config, Dialect, NameList
from mindpane_store.mcp.hooks import session_start


class Mcp(Dialect):
    kind, title = "claude", "Claude Code"
    folder, folder_variable = "~/.claude", "CLAUDE_CONFIG_DIR"
    project_files = (".mcp.json",)
    types = {"stdio": "stdio", "http": "http", "sse": "sse"}
    placeholders = (":-",)
    switch_note = "This holds for this project: Claude Code switches servers for each one."

    @property
    def _state(self) -> Path:
        return (self.home if os.environ.get(self.folder_variable) else Path.home()) / ".claude.json"

    def configs(self) -> list[Config]:
        private = "projects", str(self.project), self.root
        return [
            *super().configs(),
            Config(self.kind, self._state, self.project, private),
            Config(self.kind, self._state, None, (self.root,)),
        ]

    def off_lists(self, config: Config) -> Sequence[NameList]:
        here = "projects", str(self.project)
        lists = [NameList(self._state, (*here, "disabledMcpServers"))]
        if config.path != self._state:
            refused = "disabledMcpjsonServers"
            lists.append(NameList(self._state, (*here, refused)))
            lists.append(NameList(self.project / ".claude/settings.local.json", (refused,)))
        return lists

    def lock_of(self, path: Path) -> Path | None:
        is_state = os.path.realpath(path) == os.path.realpath(self._state)
        return Path(f"{self._state}.lock") if is_state else None

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return [session_start(self.home / "settings.json", command)]
