"""Construct."""

from mindpane_store.model.agent import Agent
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="construct",
    title="Construct",
    home=Home(),
    sessions=f"{__name__}.sessions:ConstructSource",
)
