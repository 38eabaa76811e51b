"""Windsurf."""

from mindpane_store.agents.formats.editors import APP_SETTINGS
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
            "{mcp_config,hooks}.json",
            f"{APP_SETTINGS}/Windsurf/User/settings.json",
        ),
        project_settings=(".windsurf/hooks.json",),
    ),
)
