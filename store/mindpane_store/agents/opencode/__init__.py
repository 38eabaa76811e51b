"""opencode."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="opencode",
    title="opencode",
    home=Home("~/.config/opencode", "XDG_CONFIG_HOME/opencode"),
    program="opencode",
    start=("--prompt", READ_HAND_OVER),
    resume=("--session", "{id}"),
    sessions=f"{__name__}.sessions:OpencodeSource",
    instructions=f"{__name__}.instructions:RULES",
    mcp=f"{__name__}.mcp:Mcp",
    secret_files=SecretFiles(
        settings=(
            "$XDG_CONFIG_HOME/opencode/opencode.json",
            *("$XDG_CONFIG_HOME/opencode/opencode.jsonc", "$XDG_CONFIG_HOME/opencode/config.json"),
            *("$OPENCODE_CONFIG", "$OPENCODE_CONFIG_DIR/opencode.json*"),
        ),
        project_settings=(
            *("opencode.json", "opencode.jsonc", ".opencode/opencode.json"),
            ".opencode/opencode.jsonc",
        ),
        history=(
            *("storage/message/*/*", "storage/part/*/*", "tool-output/*", "log/*"),
            *("$XDG_STATE_HOME/opencode/prompt-*.jsonl", "storage/session_diff/*"),
        ),
        logins=("auth.json", "mcp-auth.json"),
    ),
)
