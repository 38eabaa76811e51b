"""Roo Code."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="roo",
    title="Roo Code",
    home=Home("~/.roo"),
    program="roo",
    sessions=f"{__name__}.sessions:RooSource",
    instructions=f"{__name__}.instructions:RULES",
    secret_files=SecretFiles(
        settings=("settings/*",),
        project_settings=(".roo/mcp.json",),
        history=("**/tasks/*/*.json",),
    ),
)
