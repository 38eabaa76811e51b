"""How often each agent has called each MCP server, by the tool calls in the index."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from itertools import chain

from tantivy import Query

from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search.documents import SCHEMA, Text
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.work import tag
from mindpane_store.model.sessions.summary import OWN_SOURCE

Calls = Counter[tuple[str, str]]  # By server and source.


def server_calls(index: Index, listing: Listing, servers: Mapping[str, Collection[str]]) -> Calls:
    """Count calls by server and agent. `servers` has the tool names that our chat uses."""
    own = {tool: server for server, tools in servers.items() for tool in tools}
    prefixes = sorted(((_plain(name), name) for name in servers), reverse=True)

    @cache
    def server_of(tool: str) -> str | None:
        named = _plain(tool)
        starts = (name for start, name in prefixes if named.startswith((start, f"mcp_{start}")))
        return next(starts, None) if named.count("_") > 1 else None

    calls: Calls = Counter()
    own_tags = {tag("tool", tool) for tool in own}
    for shard in filter(None, index.shards().values()):
        tags = (name for name, _ in shard.searcher.terms_with_prefix("tag", "tool:"))
        wanted = [t for t in tags if t in own_tags or server_of("_".join(t[5:-1].split("/")[::-1]))]
        found = dict(shard.matching(Query.term_set_query(SCHEMA, "tag", wanted)))
        live = index.live(found)
        rows = listing.summaries([key for key, _ in live.values()], Filters())
        for document, (key, _) in live.items():
            if row := rows.get(key):
                whose = own.get if row.source == OWN_SOURCE else server_of
                made = chain(*Text.stored(shard.searcher, found[document]).calls())
                calls.update((name, row.source) for call in made if (name := whose(call.tool)))
    return calls


def _plain(name: str) -> str:
    """Normalise the separators in a tool's name, which differ between agents."""
    return re.sub(r"[\W_]+", "_", f"{name.lower()}_")
