"""Cursor."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="cursor",
    title="Cursor",
    home=Home("~/.cursor"),
    program="cursor-agent",
    start=(READ_HAND_OVER,),
    sessions=f"{__name__}.sessions:CursorSource",
    instructions=f"{__name__}.instructions:RULES",
    mcp=f"{__name__}.mcp:Mcp",
    mcp_rank=0,
    secret_files=SecretFiles(
        settings=(
            *("mcp.json", "cli-config.json", "hooks.json", "permissions.json"),
            "$XDG_CONFIG_HOME/Cursor/User/settings.json",
            *("~/Library/Application Support/Cursor/User/settings.json", "~/.cursor/mcp.json"),
            *("~/.cursor/hooks.json", "~/.cursor/cli-config.json", "~/.cursor/permissions.json"),
            *("$CURSOR_CONFIG_DIR/cli-config.json", "$CURSOR_CONFIG_DIR/permissions.json"),
        ),
        project_settings=(".cursor/*.json",),
        history=(
            *("prompt_history.json", "projects/*/terminals/*", "projects/*/agent-tools/*"),
            "$CURSOR_CONFIG_DIR/prompt_history.json",
        ),
        logins=("$XDG_CONFIG_HOME/cursor/auth.json",),
    ),
)
