"""The files in which Cline may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("settings/cline_mcp_settings.json", "globalState.json"),
    history=("state/taskHistory.json",),
    logins=("secrets.json", "settings/providers.json"),
)
