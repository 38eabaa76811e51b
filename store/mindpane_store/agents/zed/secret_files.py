"""The files in which Zed may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("$XDG_CONFIG_HOME/zed/settings.json", "$XDG_CONFIG_HOME/zed/settings_backup.json"),
    project_settings=(".zed/settings.json",),
)
