"""Windsurf."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="windsurf",
    title="Windsurf",
    home=Home("~/.codeium/windsurf"),
    program="windsurf",
    instructions=f"{__name__}.instructions:RULES",
    secret_files=SecretFiles(
        settings=(
            *("~/.codeium/windsurf/mcp_config.json", "~/.codeium/windsurf/hooks.json"),
            "$XDG_CONFIG_HOME/Windsurf/User/settings.json",
            "~/Library/Application Support/Windsurf/User/settings.json",
        ),
        project_settings=(".windsurf/hooks.json",),
    ),
)
