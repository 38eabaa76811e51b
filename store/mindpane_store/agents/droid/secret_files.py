"""The files in which Droid may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("settings.json", "settings.local.json", "config.json", "mcp.json"),
    project_settings=(".factory/*.json",),
    history=("history.json", "logs/*"),
    logins=("auth.json",),
)
