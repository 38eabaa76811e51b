"""Qwen Code."""

from mindpane_store.model.agent import ATTACH_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home, Managed

AGENT = Agent(
    kind="qwen",
    title="Qwen Code",
    home=Home("~/.qwen", "QWEN_HOME"),
    managed=Managed(
        Home("/etc/qwen-code", on_mac="/Library/Application Support/QwenCode"),
        ("system-defaults.json",),
        ("settings.json",),
        "QWEN_CODE_SYSTEM_SETTINGS_PATH",
    ),
    program="qwen",
    start=("--include-directories={folder}", "--prompt-interactive", ATTACH_HAND_OVER),
    resume=("-r", "{id}"),
    sessions=f"{__name__}.sessions:QwenSource",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:QwenFinder",
    mcp=f"{__name__}.mcp:Mcp",
    guard=f"{__name__}.mcp:GUARD",
    binding=f"{__name__}.binding:QwenBinding",
    secret_files=SecretFiles(
        settings=("settings.json", "extensions/*/qwen-extension.json"),
        project_settings=(".qwen/settings.json", ".qwen/.env"),
        history=(
            "tmp/*/{*.json,shell_history,checkpoints/*,tool*/**/*}",
            "{debug,todos,plans,file-history/*}/*",
        ),
        logins=("oauth_creds.json", "mcp-oauth-tokens.json", ".env"),
    ),
)
