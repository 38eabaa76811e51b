"""The files in which Roo Code may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("settings/*",),
    project_settings=(".roo/mcp.json",),
)
