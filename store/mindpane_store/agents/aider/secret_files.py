"""The files in which Aider may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("~/.aider.conf.yml", "~/.aider.model.settings.yml"),
    project_settings=(".aider.conf.yml", ".aider.model.settings.yml"),
    project_history=(".aider.input.history", ".aider.llm.history"),
    logins=("~/.aider/oauth-keys.env",),
)
