"""A Construct folder. It is laid out as Polyclaw's is, and has no usual place."""

from __future__ import annotations

from functools import partial

from mindpane_store.sessions.reading import own_messages
from mindpane_store.sources.agents import Agent
from mindpane_store.sources.agents.polyclaw import shelves

AGENT = Agent(
    "Construct", lambda: None, "sessions", partial(shelves, kind="construct"), own_messages
)
