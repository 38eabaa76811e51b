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
    mcp=f"{__name__}.mcp:Mcp",
    secret_files=SecretFiles(
        settings=(
            *("settings.json", "mcp-config.json", "lsp-config.json", "permissions-config.json"),
            "hooks/*.json",
        ),
        project_settings=(
            *(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
            *(".github/hooks/*.json", ".github/mcp.json", ".mcp.json"),
        ),
        history=(
            *("command-history-state*", "command-history-state/*", "session-state/*/**/*"),
            *("history-session-state/*", "logs/*", "session-store.db*"),
        ),
        logins=("config.json", "mcp-oauth-config/*"),
    ),
)
