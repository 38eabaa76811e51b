"""The files in which Copilot CLI may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "settings.json",
        "mcp-config.json",
        "lsp-config.json",
        "permissions-config.json",
        "hooks/*.json",
    ),
    project_settings=(
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        ".github/hooks/*.json",
        ".github/mcp.json",
        ".mcp.json",
    ),
    history=(
        "command-history-state*",
        "command-history-state/*",
        "session-state/*/**/*",
        "history-session-state/*",
        "logs/*",
        "session-store.db*",
    ),
    logins=("config.json", "mcp-oauth-config/*"),
)
