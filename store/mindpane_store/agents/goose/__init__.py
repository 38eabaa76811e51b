"""Goose."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="goose",
    title="Goose",
    home=Home("~/.config/goose", "XDG_CONFIG_HOME/goose"),
    program="goose",
    start=("run", "--interactive", "--text", READ_HAND_OVER),
    resume=("session", "--resume", "--session-id", "{id}"),
    sessions=f"{__name__}.sessions:GooseSource",
    instructions=f"{__name__}.instructions:RULES",
    secret_files=SecretFiles(
        settings=("{$,$GOOSE_PATH_ROOT/config}/{config,permission}.yaml",),
        history=("$/history.txt", "$XDG_STATE_HOME/goose/{history.txt,logs/**/*}"),
        logins=("{$,$GOOSE_PATH_ROOT/config}/secrets.yaml",),
    ),
)
