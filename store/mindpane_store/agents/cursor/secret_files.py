"""The files in which Cursor may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "mcp.json",
        "cli-config.json",
        "hooks.json",
        "permissions.json",
        "$XDG_CONFIG_HOME/Cursor/User/settings.json",
        "~/Library/Application Support/Cursor/User/settings.json",
    ),
    project_settings=(".cursor/*.json",),
    history=("prompt_history.json", "projects/*/terminals/*", "projects/*/agent-tools/*"),
    logins=("$XDG_CONFIG_HOME/cursor/auth.json",),
)
