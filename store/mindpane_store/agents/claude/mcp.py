"""Claude Code's MCP servers and hooks."""

import os
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from mindpane_store.agents.claude.server_policy import PROVIDED, ServerPolicy
from mindpane_store.files.change import Edit
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.mcp.dialect import Config, Dialect, NameList, readable_settings
from mindpane_store.model.mcp.hooks import GuardHook, our_hook, session_start
from mindpane_store.model.mcp.tool_limits import ToolLimit, permission_limits
from mindpane_store.text.parsing.config_document import Settings

_RESERVED_NAMES = "workspace", "claude-in-chrome", "computer-use"


class Mcp(Dialect):
    project_files = telltale_files = (".mcp.json",)
    types = {"stdio": "stdio", "http": "http", "sse": "sse"}
    placeholders = (":-",)
    own_variables = r"CLAUDE_(?:PLUGIN_\w+|PROJECT_DIR)"
    switches_plugins = True
    switch_note = "This holds for this project: Claude Code switches servers for each one."

    @property
    def _state(self) -> Path:
        is_moved = os.environ.get(self.agent.home.variable)
        return (self.home if is_moved else Path.home()) / ".claude.json"

    @cached_property
    def _project_keys(self) -> tuple[str, str]:
        """Claude Code files a worktree under its main checkout."""
        return "projects", os.path.realpath(Probe().main_checkout(self.project) or self.project)

    @property
    def _settings_files(self) -> list[Path]:
        ours = (
            self.project / ".claude" / name for name in ("settings.local.json", "settings.json")
        )
        return [*dict.fromkeys([*ours, self.home / "settings.json"])]

    def configs(self) -> list[Config]:
        local = (*self._project_keys, self.root)
        return [
            Config(self.kind, self._state, self.project, local, is_local=True),
            *super().configs(),
            Config(self.kind, self._state, None, (self.root,)),
        ]

    def managed_configs(self) -> tuple[list[Config], list[Config]]:
        configs = [config._replace(keys=(PROVIDED,)) for config in super().managed_configs()[0]]
        return [*filter(None, [self._fixed_servers]), *configs], []

    @cached_property
    def _fixed_servers(self) -> Config | None:
        path = Path(self.agent.managed.folder.locate(), "managed-mcp.json")
        config = Config(self.kind, path, None, (self.root,), is_managed=True)
        return config if os.path.isfile(path) else None

    def replacement_of(self, config: Config) -> Config | None:
        return None if config.is_managed else self._fixed_servers

    @cached_property
    def _policy(self) -> ServerPolicy:
        *project, user = self._settings_files
        return ServerPolicy(Probe().managed(self.agent)[1], user, project)

    def forbidding_file(self, config: Config, name: str, fields: Settings) -> Path | None:
        return self._policy.forbidding_file(config, _listed_name(config, name), fields)

    def importable_configs(self) -> list[Config]:
        """Add `~/.claude.json`, which may hold servers from before the home folder was moved."""
        return [*super().importable_configs(), Config(self.kind, Path.home() / ".claude.json")]

    def off_lists(self, config: Config) -> Sequence[NameList]:
        switches = NameList(self._state, (*self._project_keys, "disabledMcpServers"))
        return [switches, *self._refusals(config)]

    def switched_off(self, config: Config, names: Collection[str]) -> set[str]:
        listed = {_listed_name(config, name): name for name in names}
        return {listed[name] for name in super().switched_off(config, listed)}

    def switch(self, config: Config, name: str, enabled: bool) -> list[Edit]:
        return super().switch(config, _listed_name(config, name), enabled)

    def skips(self, config: Config, name: str) -> bool:
        return any(name in refused.names() for refused in self._refusals(config))

    def _refusals(self, config: Config) -> list[NameList]:
        """Return the lists of the servers of `.mcp.json` that the user has declined."""
        if config.path == self._state:
            return []
        key = "disabledMcpjsonServers"
        in_settings = (NameList(path, (key,)) for path in self._settings_files)
        return [NameList(self._state, (*self._project_keys, key)), *in_settings]

    def accepted_name(self, name: str) -> str:
        return f"{name}-mcp" if name in _RESERVED_NAMES else name

    def tool_limits(self, name: str) -> list[ToolLimit]:
        files = ((path, readable_settings(path)) for path in self._settings_files)
        return [limit for path, found in files for limit in permission_limits(found, name, path)]

    def lock_of(self, path: Path) -> Path | None:
        is_state = os.path.realpath(path) == os.path.realpath(self._state)
        return Path(f"{self._state}.lock") if is_state else None

    def hook(self, command: Sequence[str] | None) -> list[Edit]:
        return [session_start(self.home / "settings.json", command)]


def _listed_name(config: Config, name: str) -> str:
    return f"plugin:{config.plugin.partition('@')[0]}:{name}" if config.plugin else name


GUARD = GuardHook(lambda home, command: [our_hook(home / "settings.json", command, "PreToolUse")])
