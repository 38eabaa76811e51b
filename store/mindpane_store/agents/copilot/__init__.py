"""Copilot CLI."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="copilot",
    title="Copilot CLI",
    home=Home("~/.copilot", "COPILOT_HOME"),
    program="copilot",
    start=("--interactive", READ_HAND_OVER),
    resume=("--resume", "{id}"),
    sessions=f"{__name__}.sessions:CopilotSource",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:CopilotFinder",
    mcp=f"{__name__}.mcp:Mcp",
    guard=f"{__name__}.mcp:GUARD",
    secret_files=SecretFiles(
        settings=("{settings,mcp-config,lsp-config,permissions-config}.json", "hooks/*.json"),
        project_settings=(
            ".github/{copilot/settings,copilot/settings.local,hooks/*,mcp}.json",
            ".mcp.json",
        ),
        history=(
            "{command-history-state,session-store.db}*",
            "session-state/*/**/*",
            "{command-history-state,history-session-state,logs}/*",
        ),
        logins=("config.json", "mcp-oauth-config/*"),
    ),
)
