"""Find the agents that installed packages add through entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from mindpane_store.errors import StoreError
from mindpane_store.model.agent import FIX_PLUGIN, Agent, import_part
from mindpane_store.model.identity import Home
from mindpane_store.model.sessions.summary import OWN_SOURCE

AGENTS = "mindpane.agents"  # Each entry point names an `Agent`.
SOURCES = "mindpane.sources"  # Each names a `SessionSource`, for an agent that has only sessions.


@cache
def installed() -> dict[str, EntryPoint]:
    """Return the entry point of each plugin, by kind. No plugin is imported."""
    points = entry_points()
    named = {p.name.lower(): p for group in (SOURCES, AGENTS) for p in points.select(group=group)}
    return {kind: point for kind, point in named.items() if kind != OWN_SOURCE and "/" not in kind}


def load(kind: str) -> Agent | None:
    """Import the plugin of this kind, if one is installed, and return its agent."""
    if not (point := installed().get(kind)):
        return None
    found = import_part(kind, f"{point.module}:{point.attr}")
    if point.group == SOURCES:
        return Agent(kind, getattr(found, "title", kind), Home(), sessions=found)
    if not isinstance(found, Agent) or found.kind != kind:
        raise StoreError(f"{point.value} is not an Agent of the kind {kind!r}", FIX_PLUGIN)
    return found
