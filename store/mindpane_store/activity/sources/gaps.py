"""Name the history that an answer does not cover, and so why an answer may be empty."""

import os
from collections.abc import Callable, Sequence

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.sources.grants import Source
from mindpane_store.model.sessions.summary import OWN_SOURCE


class Gaps:
    """Says why sessions may be missing from a result, with the command that would add them."""

    def __init__(
        self, added: Sequence[Source], detect: Callable[[], Sequence[Source]], catalog: Catalog
    ) -> None:
        self._added, self._detect, self._catalog = added, detect, catalog

    def unread(self) -> list[str]:
        """Name the agents that are not added, and the added folders that are missing."""
        gaps = []
        if found := self._detect():
            kinds = {source.kind for source in found}
            which = "--all" if len(kinds) > 1 else kinds.pop()
            fix = f"`mindpane sources add {which}` adds it"
            gaps.append(f"The history of {_titles(found)} is not added, so it is left out: {fix}.")
        if missing := [s for s in self._added if not os.path.exists(s.path)]:
            gaps.append(
                f"The folder of {_titles(missing)} is missing: see `mindpane sources list`."
            )
        return gaps

    def unkept(self) -> list[str]:
        """Name the agents that delete logs of which no copies are made."""
        return [
            f"Sessions that {source.agent.title} has deleted are left out, unless they were kept: "
            f"`mindpane sources keep {source.kind}` keeps them."
            for source in {source.kind: source for source in self._added}.values()
            if not source.keep_copies and source.days_until_deleted
        ]

    def why_empty(self, filters: Filters | None = None) -> list[str]:
        """Give the known causes of an empty search or list of sessions."""
        added, causes = self._added, self.unread()
        filters = filters or Filters()
        kinds = {OWN_SOURCE, *(source.kind for source in added)}
        if filters.source and not any(k.startswith(filters.source.lower()) for k in kinds):
            causes.append(f"{filters.source} is not a source: see `mindpane sources list`.")
        elif not added and not causes:
            causes.append("No agent's history is added: `mindpane sources add KIND PATH` adds one.")

        def counts(listing: Listing) -> list[int]:
            asked = Filters(), filters, Filters(hidden=True)
            return [listing.count(each) for each in asked]

        everything, passing, hidden = self._catalog.ask(counts)
        if added and not everything + hidden:
            causes.append(f"No session of {_titles(added)} was found: see `mindpane sources list`.")
        if passing < everything and not filters.hidden:
            causes.append(f"The filters let {passing:,} of {everything:,} sessions through.")
        if hidden and not filters.hidden:
            causes.append(
                f"Hidden sessions are left out ({hidden:,}): `mindpane sessions list --hidden`."
            )
        sql = "SELECT origin FROM sessions WHERE damaged"
        origins = self._catalog.tracker.origins
        if damaged := sum(origin in origins for (origin,) in self._catalog.database.rows(sql)):
            causes.append(f"Damaged logs were read only in part ({damaged:,}): `mindpane doctor`.")
        return causes + self.unkept()

    def why_none_shared(self) -> list[str]:
        """Give a model the known causes of an empty answer. They tell nothing of any session."""
        added, causes = self._added, self.unread()
        if private := [source for source in added if not source.shared]:
            fix = f"The user can run `mindpane sources share {private[0].kind}`."
            causes.append(f"The history of {_titles(private)} is not shared with agents. {fix}")
        if any(source.shared and not source.all_projects for source in added):
            causes.append("Only this project's sessions are shared.")
        if not added and not causes:
            causes.append("No agent's history is added. The user can run `mindpane sources add`.")
        return causes


def _titles(sources: Sequence[Source]) -> str:
    *others, last = dict.fromkeys(source.agent.title for source in sources)
    return f"{', '.join(others)} and {last}" if others else last
