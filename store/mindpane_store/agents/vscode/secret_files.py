"""The files in which VS Code may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "$XDG_CONFIG_HOME/Code/User/settings.json",
        "$XDG_CONFIG_HOME/Code/User/mcp.json",
        "$XDG_CONFIG_HOME/Code/User/profiles/*/settings.json",
        "$XDG_CONFIG_HOME/Code/User/profiles/*/mcp.json",
        "~/Library/Application Support/Code/User/settings.json",
        "~/Library/Application Support/Code/User/mcp.json",
        "~/Library/Application Support/Code/User/profiles/*/settings.json",
        "~/Library/Application Support/Code/User/profiles/*/mcp.json",
    ),
    project_settings=(".vscode/settings.json", ".vscode/mcp.json"),
)
