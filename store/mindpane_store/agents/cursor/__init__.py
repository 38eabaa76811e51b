"""Cursor."""

from mindpane_store.agents.formats.editors import APP_SETTINGS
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
    guard=f"{__name__}.mcp:GUARD",
    secret_files=SecretFiles(
        settings=(
            "{,$/,$CURSOR_CONFIG_DIR/}{mcp,cli-config,hooks,permissions}.json",
            f"{APP_SETTINGS}/Cursor/User/settings.json",
        ),
        project_settings=(".cursor/*.json",),
        history=(
            "{,$CURSOR_CONFIG_DIR/}prompt_history.json",
            "projects/*/{terminals,agent-tools}/*",
        ),
        logins=("$XDG_CONFIG_HOME/cursor/auth.json",),
    ),
)
