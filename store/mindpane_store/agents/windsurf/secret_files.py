"""The files in which Windsurf may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "~/.codeium/windsurf/mcp_config.json",
        "~/.codeium/windsurf/hooks.json",
        "$XDG_CONFIG_HOME/Windsurf/User/settings.json",
        "~/Library/Application Support/Windsurf/User/settings.json",
    ),
    project_settings=(".windsurf/hooks.json",),
)
