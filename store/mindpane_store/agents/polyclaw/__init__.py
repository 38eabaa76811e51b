"""Polyclaw."""

from mindpane_store.model.agent import Agent
from mindpane_store.model.identity import Home

AGENT = Agent(
    kind="polyclaw",
    title="Polyclaw",
    home=Home("~/.polyclaw"),
    sessions=f"{__name__}.sessions:PolyclawSource",
)
