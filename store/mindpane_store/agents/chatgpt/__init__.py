"""ChatGPT."""

from mindpane_store.model.agent import Agent
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="chatgpt", title="ChatGPT", home=Home(), sessions=f"{__name__}.sessions:ChatGptSource"
)
