"""The files in which Crush may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("$XDG_CONFIG_HOME/crush/crush.json",),
    project_settings=("crush.json", ".crush.json"),
    project_history=(".crush/logs/*",),
    logins=("crush.json",),
)
