"""The files in which Hermes may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("config.yaml", "profiles/*/config.yaml"),
    history=(".hermes_history", "logs/*", "pastes/*"),
    logins=(".env", "auth.json", "profiles/*/.env", "profiles/*/auth.json"),
)
