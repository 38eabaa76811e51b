"""Claude Desktop."""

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
            "$XDG_CONFIG_HOME/Claude/claude_desktop_config.json",
            "$XDG_CONFIG_HOME/Claude/Claude Extensions Settings/*.json",
            "~/Library/Application Support/Claude/claude_desktop_config.json",
            "~/Library/Application Support/Claude/Claude Extensions Settings/*.json",
        )
    ),
)
