"""Zed."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="zed",
    title="Zed",
    home=Home("~/.local/share/zed", "XDG_DATA_HOME/zed"),
    sessions=f"{__name__}.sessions:ZedSource",
    secret_files=SecretFiles(
        settings=("$XDG_CONFIG_HOME/zed/settings{,_backup}.json",),
        project_settings=(".zed/settings.json",),
    ),
)
