"""The files in which opencode may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=(
        "$XDG_CONFIG_HOME/opencode/opencode.json",
        "$XDG_CONFIG_HOME/opencode/opencode.jsonc",
        "$XDG_CONFIG_HOME/opencode/config.json",
        "$OPENCODE_CONFIG",
        "$OPENCODE_CONFIG_DIR/opencode.json*",
    ),
    project_settings=(
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
    ),
    history=("$XDG_STATE_HOME/opencode/prompt-*.jsonl", "storage/session_diff/*"),
    logins=("auth.json", "mcp-auth.json"),
)
