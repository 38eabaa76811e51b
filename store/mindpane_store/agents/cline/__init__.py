"""Cline."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="cline",
    title="Cline",
    home=Home("~/.cline", "CLINE_DIR"),
    program="cline",
    sessions=f"{__name__}.sessions:ClineSource",
    instructions=f"{__name__}.instructions:RULES",
    secret_files=SecretFiles(
        settings=("settings/cline_mcp_settings.json", "globalState.json"),
        history=("**/tasks/*/*.json", "state/taskHistory.json"),
        logins=("secrets.json", "settings/providers.json"),
    ),
)
