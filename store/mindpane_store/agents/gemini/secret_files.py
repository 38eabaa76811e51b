"""The files in which Gemini CLI may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("settings.json", "policies/*", "extensions/*/gemini-extension.json"),
    project_settings=(".gemini/settings.json", ".gemini/policies/*"),
    history=("tmp/*/logs/*",),
    logins=("oauth_creds.json", "mcp-oauth-tokens.json", ".env", "extensions/*/.env"),
)
