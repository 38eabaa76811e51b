"""Crush."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="crush",
    title="Crush",
    home=Home("~/.local/share/crush", "XDG_DATA_HOME/crush"),
    program="crush",
    resume=("--session", "{id}"),
    sessions=f"{__name__}.sessions:CrushSource",
    secret_files=SecretFiles(
        settings=("$XDG_CONFIG_HOME/crush/crush.json",),
        project_settings=("crush.json", ".crush.json"),
        project_history=(".crush/logs/*",),
        logins=("crush.json",),
    ),
)
