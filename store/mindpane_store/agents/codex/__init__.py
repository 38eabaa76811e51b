"""Codex."""

from mindpane_store.model.agent import READ_HAND_OVER, Agent, SecretFiles
from mindpane_store.model.identity import Home, Managed

AGENT = Agent(
    kind="codex",
    title="Codex",
    home=Home("~/.codex", "CODEX_HOME"),
    managed=Managed(Home("/etc/codex"), ("config.toml",), ("managed_config.toml",)),
    program="codex",
    start=(READ_HAND_OVER,),
    resume=("resume", "{id}"),
    sessions=f"{__name__}.sessions:CodexSource",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:CodexFinder",
    mcp=f"{__name__}.mcp:Mcp",
    monitor=f"{__name__}.running:CodexMonitor",
    guard=f"{__name__}.mcp:GUARD",
    forks=f"{__name__}.forks:FORKS",
    binding=f"{__name__}.binding:CodexBinding",
    secret_files=SecretFiles(
        settings=(
            "{,agents/}*.toml",
            "{hooks,config,.codex-global-state}.json",
            "config.yaml",
            "rules/*",
        ),
        project_settings=(".codex/{*.toml,hooks.json,rules/*}",),
        history=("*.{jsonl,sqlite,sqlite-wal}", "{log,shell_snapshots}/*", "history.json"),
        logins=("auth.json", ".credentials.json", ".env"),
    ),
)
