"""Gemini CLI."""

from mindpane_store.model.agent import ATTACH_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home, Managed

AGENT = Agent(
    kind="gemini",
    title="Gemini CLI",
    home=Home("~/.gemini", "GEMINI_CLI_HOME/.gemini"),
    managed=Managed(
        Home("/etc/gemini-cli", on_mac="/Library/Application Support/GeminiCli"),
        ("system-defaults.json",),
        ("settings.json",),
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    ),
    program="gemini",
    start=("--include-directories={folder}", "--prompt-interactive", ATTACH_HAND_OVER),
    resume=("--resume", "{id}"),
    sessions=f"{__name__}.sessions:GeminiSource",
    retention=f"{__name__}.sessions:days_kept",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:GeminiFinder",
    mcp=f"{__name__}.mcp:Mcp",
    guard=f"{__name__}.mcp:GUARD",
    binding=f"{__name__}.binding:GeminiBinding",
    secret_files=SecretFiles(
        settings=("settings.json", "policies/*", "extensions/*/gemini-extension.json"),
        project_settings=(".gemini/settings.json", ".gemini/policies/*", ".gemini/.env"),
        history=("tmp/*/{*.json,shell_history,checkpoints/*,tool*/**/*,logs/*}",),
        logins=("oauth_creds.json", "mcp-oauth-tokens.json", ".env", "extensions/*/.env"),
    ),
)
