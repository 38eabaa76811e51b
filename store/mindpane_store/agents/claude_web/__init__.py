"""Claude on the web."""

from mindpane_store.model.agent import Agent
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="claude-web",
    title="Claude on the web",
    home=Home(),
    sessions=f"{__name__}.sessions:ClaudeWebSource",
)
