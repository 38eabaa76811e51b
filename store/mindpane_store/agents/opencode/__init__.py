"""opencode."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home, Managed

AGENT = Agent(
    kind="opencode",
    title="opencode",
    home=Home("~/.config/opencode", "XDG_CONFIG_HOME/opencode"),
    managed=Managed(
        Home("/etc/opencode", on_mac="/Library/Application Support/opencode"),
        overrides=("opencode.json", "opencode.jsonc"),
    ),
    program="opencode",
    start=("--prompt", READ_HAND_OVER),
    resume=("--session", "{id}"),
    sessions=f"{__name__}.sessions:OpencodeSource",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:OpencodeFinder",
    mcp=f"{__name__}.mcp:Mcp",
    guard=f"{__name__}.guard:GUARD",
    binding=f"{__name__}.binding:OpencodeBinding",
    secret_files=SecretFiles(
        settings=(
            "$/{opencode.json,opencode.jsonc,config.json}",
            "$OPENCODE_CONFIG{,_DIR/opencode.json*}",
        ),
        project_settings=("{,.opencode/}opencode.{json,jsonc}",),
        history=(
            "storage/{message/*,part/*,session_diff}/*",
            "{tool-output,log}/*",
            "$XDG_STATE_HOME/opencode/prompt-*.jsonl",
        ),
        logins=("auth.json", "mcp-auth.json"),
    ),
)
