"""The files in which Qwen Code may keep a secret."""

from mindpane_store.agents.secret_files import SecretFiles

FILES = SecretFiles(
    settings=("settings.json", "extensions/*/qwen-extension.json"),
    project_settings=(".qwen/settings.json",),
    history=("tmp/*/checkpoints/*", "file-history/*/*", "todos/*", "plans/*"),
    logins=("oauth_creds.json", "mcp-oauth-tokens.json", ".env"),
)
