"""Factory Droid."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="droid",
    title="Factory Droid",
    home=Home("~/.factory", "FACTORY_HOME_OVERRIDE/.factory"),
    program="droid",
    start=(READ_HAND_OVER,),
    resume=("--resume", "{id}"),
    sessions=f"{__name__}.sessions:DroidSource",
    secret_files=SecretFiles(
        settings=("settings.json", "settings.local.json", "config.json", "mcp.json"),
        project_settings=(".factory/*.json",),
        history=("history.json", "logs/*"),
        logins=("auth.json",),
    ),
)
