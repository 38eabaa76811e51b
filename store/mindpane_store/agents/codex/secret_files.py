"""The files in which Codex may keep a secret."""

from mindpane_store.agents.codex.forks import emptied, still_needed
from mindpane_store.agents.secret_files import Forks, SecretFiles

FILES = SecretFiles(
    settings=(
        "*.toml",
        "hooks.json",
        "rules/*",
        "agents/*.toml",
        ".codex-global-state.json",
        "config.json",
        "config.yaml",
    ),
    project_settings=(".codex/*.toml", ".codex/hooks.json", ".codex/rules/*"),
    history=("history.json",),
    logins=("auth.json", ".credentials.json", ".env"),
    forks=Forks(still_needed, emptied),
)
