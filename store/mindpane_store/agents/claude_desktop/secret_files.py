"""The files in which Claude Desktop may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "$XDG_CONFIG_HOME/Claude/claude_desktop_config.json",
        "$XDG_CONFIG_HOME/Claude/Claude Extensions Settings/*.json",
        "~/Library/Application Support/Claude/claude_desktop_config.json",
        "~/Library/Application Support/Claude/Claude Extensions Settings/*.json",
    ),
)
