"""Aider."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="aider",
    title="Aider",
    home=Home(),
    sessions=f"{__name__}.sessions:AiderSource",
    secret_files=SecretFiles(
        settings=("~/.aider.conf.yml", "~/.aider.model.settings.yml"),
        project_settings=(".aider.conf.yml", ".aider.model.settings.yml"),
        project_history=(".aider.input.history", ".aider.llm.history"),
        logins=("~/.aider/oauth-keys.env",),
    ),
)
