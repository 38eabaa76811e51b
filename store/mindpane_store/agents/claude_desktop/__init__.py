"""Claude Desktop."""

from mindpane_store.agents.formats.editors import APP_SETTINGS
from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="claude-desktop",
    title="Claude Desktop",
    home=Home.of_desktop_app("Claude"),
    mcp=f"{__name__}.mcp:Mcp",
    mcp_rank=0,
    secret_files=SecretFiles(
        settings=(
            APP_SETTINGS + "/Claude/{claude_desktop_config,Claude Extensions Settings/*}.json",
        )
    ),
)
