"""Kimi Code."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="kimi",
    title="Kimi Code",
    home=Home("~/.kimi-code", "KIMI_CODE_HOME"),
    program="kimi",
    resume=("--session", "{id}"),
    sessions=f"{__name__}.sessions:KimiSource",
    secret_files=SecretFiles(
        settings=("config.toml", "mcp.json"),
        project_settings=(".kimi-code/mcp.json",),
        history=("user-history/*", "logs/*"),
        logins=("credentials/*",),
    ),
)
