"""VS Code."""

from mindpane_store.agents.formats.editors import APP_SETTINGS
from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="vscode",
    title="VS Code",
    home=Home.of_desktop_app("Code/User"),
    program="code",
    mcp=f"{__name__}.mcp:Mcp",
    mcp_rank=0,
    secret_files=SecretFiles(
        settings=(APP_SETTINGS + "/Code/User/{,profiles/*/}{settings,mcp}.json",),
        project_settings=(".vscode/settings.json", ".vscode/mcp.json"),
    ),
)
