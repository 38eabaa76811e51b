"""The files in which OpenClaw may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("openclaw.json", "exec-approvals.json", "agents/*/agent/models.json"),
    history=("logs/*",),
    logins=(".env", "credentials/*", "agents/*/agent/auth*.json"),
)
