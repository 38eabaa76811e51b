"""The files in which Kimi Code may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("config.toml", "mcp.json"),
    project_settings=(".kimi-code/mcp.json",),
    history=("user-history/*", "logs/*"),
    logins=("credentials/*",),
)
