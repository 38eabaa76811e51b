"""OpenClaw."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="openclaw",
    title="OpenClaw",
    home=Home("~/.openclaw", "OPENCLAW_STATE_DIR"),
    program="openclaw",
    sessions=f"{__name__}.sessions:OpenClawSource",
    instructions=f"{__name__}.instructions:RULES",
    secret_files=SecretFiles(
        settings=("openclaw.json", "exec-approvals.json", "agents/*/agent/models.json"),
        history=("logs/*",),
        logins=(".env", "credentials/*", "agents/*/agent/auth*.json"),
    ),
)
