"""The files in which Claude Code may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "settings.json",
        "settings.local.json",
        "~/.claude.json",
        ".claude.json",
        ".config.json",
        "backups/*",
        "remote-settings.json",
    ),
    project_settings=(".claude/settings.json", ".claude/settings.local.json", ".mcp.json"),
    history=("session-env/*/*", "teams/*/inboxes/*", "usage-data/*/*.json"),
    logins=(".credentials.json",),
)
