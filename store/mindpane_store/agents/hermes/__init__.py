"""Hermes."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="hermes",
    title="Hermes",
    home=Home("~/.hermes", "HERMES_HOME"),
    program="hermes",
    sessions=f"{__name__}.sessions:HermesSource",
    instructions=f"{__name__}.instructions:RULES",
    secret_files=SecretFiles(
        settings=("config.yaml", "profiles/*/config.yaml"),
        history=(".hermes_history", "logs/*", "pastes/*"),
        logins=(".env", "auth.json", "profiles/*/.env", "profiles/*/auth.json"),
    ),
)
