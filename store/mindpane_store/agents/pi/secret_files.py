"""The files in which pi may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("settings.json", "models.json", "mcp.json"),
    project_settings=(".pi/settings.json", ".pi/mcp.json"),
    history=("pi-debug.log",),
    logins=("auth.json", "oauth.json"),
)
