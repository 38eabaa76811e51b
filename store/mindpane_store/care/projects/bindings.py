"""The agents whose ties to a folder are known, each with its folders on this machine."""

import os
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.sources.sources import Sources
from mindpane_store.agents.registry import agents
from mindpane_store.model.agent import import_part
from mindpane_store.model.projects.binding import Binding


def bindings(sources: Sources) -> list[Binding]:
    """Return them whether or not the user has added the agent as a source."""
    found = []
    for agent in agents():
        if agent.binding and (usual := agent.usual_session_folder()):
            added = (source.path for source in sources.list() if source.kind == agent.kind)
            homes = {os.path.realpath(usual): usual}
            for path in added:
                if os.path.isdir(path / agent.source_type.marker):
                    homes.setdefault(os.path.realpath(path), path)
            copies: Path = sources.copies_dir(agent.kind)
            found.append(import_part(agent.kind, agent.binding)(agent, [*homes.values()], copies))
    return found


def count_sessions(
    catalog: Catalog, kinds: Collection[str], holds: Callable[[str], bool]
) -> Counter[str]:
    """Count the listed sessions of these sources whose folder `holds` accepts, by kind."""
    filters = Filters(kinds=kinds, hidden=None)
    rows = catalog.ask(lambda listing: listing.sessions(filters), kinds=kinds) if kinds else []
    return Counter(row.source for row in rows if holds(row.project))
