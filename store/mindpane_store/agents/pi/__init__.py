"""pi."""

from mindpane_store.model.agent import Agent, SecretFiles
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="pi",
    title="pi",
    home=Home("~/.pi/agent", "PI_CODING_AGENT_DIR"),
    program="pi",
    start=("@{file}", "Carry on the work in this hand-over."),
    sessions=f"{__name__}.sessions:PiSource",
    instructions=f"{__name__}.instructions:RULES",
    extensions=f"{__name__}.extensions:PiFinder",
    guard=f"{__name__}.guard:GUARD",
    binding=f"{__name__}.binding:PiBinding",
    secret_files=SecretFiles(
        settings=("settings.json", "models.json", "mcp.json"),
        project_settings=(".pi/settings.json", ".pi/mcp.json"),
        history=("pi-debug.log",),
        logins=("auth.json", "oauth.json"),
    ),
)
