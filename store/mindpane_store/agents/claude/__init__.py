"""Claude Code."""

from mindpane_store.model.agent import ATTACH_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home, Managed

AGENT = Agent(
    kind="claude",
    title="Claude Code",
    home=Home("~/.claude", "CLAUDE_CONFIG_DIR"),
    managed=Managed(
        Home("/etc/claude-code", on_mac="/Library/Application Support/ClaudeCode"),
        overrides=("managed-settings.json", "managed-settings.d/*.json"),
    ),
    program="claude",
    start=(ATTACH_HAND_OVER,),
    resume=("--resume", "{id}"),
    sessions=f"{__name__}.sessions:ClaudeSource",
    retention=f"{__name__}.sessions:days_kept",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:ClaudeFinder",
    mcp=f"{__name__}.mcp:Mcp",
    monitor=f"{__name__}.running:ClaudeMonitor",
    guard=f"{__name__}.mcp:GUARD",
    mcp_rank=0,
    binding=f"{__name__}.binding:ClaudeBinding",
    secret_files=SecretFiles(
        settings=(
            "{settings,settings.local,remote-settings,.config}.json",
            "{~/,}.claude.json",
            "backups/*",
        ),
        project_settings=(".claude/settings{,.local}.json", ".mcp.json"),
        history=(
            "history.jsonl",
            "projects/*/*/tool-results/*",
            "teams/*/inboxes/*",
            "usage-data/*/*.json",
            "{paste-cache,todos,plans,debug,shell-snapshots}/*",
            "{file-history,tasks,session-env,agent-memory}/*/*",
            "{hooks,skills/*,skills/*/scripts}/*",
        ),
        project_history=(".claude/agent-memory{,-local}/*/*",),
        logins=(".credentials.json",),
    ),
)
