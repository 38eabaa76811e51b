"""VS Code."""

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
        settings=(
            *("$XDG_CONFIG_HOME/Code/User/settings.json", "$XDG_CONFIG_HOME/Code/User/mcp.json"),
            "$XDG_CONFIG_HOME/Code/User/profiles/*/settings.json",
            "$XDG_CONFIG_HOME/Code/User/profiles/*/mcp.json",
            "~/Library/Application Support/Code/User/settings.json",
            "~/Library/Application Support/Code/User/mcp.json",
            "~/Library/Application Support/Code/User/profiles/*/settings.json",
            "~/Library/Application Support/Code/User/profiles/*/mcp.json",
        ),
        project_settings=(".vscode/settings.json", ".vscode/mcp.json"),
    ),
)
