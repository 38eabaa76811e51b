"""What the sessions say: the uses of each extension, and the size of each first request."""

import json
import re
import time
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.sessions.message import Usage
from mindpane_store.steering.extensions.uses import CALLED, DELEGATED, LOADED, TYPED, Use, Uses

DAYS = 30
_DAY = 86_400
# Some agents delete a log after 30 days, so a full 30 days of history can hardly be asked for.
_LEAST_DAYS, _LEAST_SESSIONS = 25, 5
_IN_KEYS = "key IN (SELECT value FROM json_each(?))"
_HOW = {"skill": (LOADED, TYPED), "command": (LOADED, TYPED), "subagent": (DELEGATED, CALLED)}


class Request(NamedTuple):
    """A session's first request. `tokens` includes the user's first prompt."""

    tokens: int
    session: str
    time: float
    log: str


class Tally:
    """One agent's uses, in this project and in all."""

    def __init__(self) -> None:
        self.here: dict[tuple[str, str], Use] = {}
        self.anywhere: dict[tuple[str, str], Use] = {}

    def of(self, kind: str, names: Collection[str], is_projects: bool) -> Use:
        uses, total = self.here if is_projects else self.anywhere, Use()
        for key in ((how, name) for how in _HOW.get(kind, ()) for name in names):
            total = total.plus(uses[key]) if key in uses else total
        return total

    def of_server(self, name: str, is_projects: bool) -> Use:
        uses, total = self.here if is_projects else self.anywhere, Use()
        pattern = re.compile(rf"(mcp_(plugin_\w+_)?)?{_plain(name)}_")
        for (how, tool), use in uses.items():
            total = total.plus(use) if how == CALLED and pattern.match(_plain(tool)) else total
        return total


class History:
    def __init__(self, catalog: Catalog, project: str) -> None:
        self._catalog, self._project = catalog, project
        self._folders = ProjectFolders(project)
        self._rows = catalog.database.rows

    def tallies(self, kinds: Collection[str]) -> dict[str, Tally]:
        """Count the uses of each agent that is a source. A fork's copy of a use counts once."""

        def count(listing: Listing) -> dict[str, Tally]:
            origins = {key: one.kind for key, one in listing.origins.items() if one.kind in kinds}
            found = {kind: Tally() for kind in self._with_sessions(origins)}
            for kind, project, how, name, recent, last in self._uses(origins, _since()):
                use, tally = Use(recent, last), found[kind]
                for uses in (tally.anywhere, *([tally.here] if self._is_here(project) else [])):
                    uses[how, name] = use.plus(uses.get((how, name), Use()))
            return found

        return self._catalog.ask(count, kinds=kinds)

    def skill_counts(self, kinds: Collection[str], typed: Collection[str]) -> Counter[str]:
        """Count each skill's uses of all time. `typed` names the skills that a user can type."""

        def count(listing: Listing) -> Counter[str]:
            origins = {key: one.kind for key, one in listing.origins.items() if one.kind in kinds}
            counts: Counter[str] = Counter()
            for _, _, how, name, uses, _ in self._uses(origins, 0):
                if how == LOADED or (how == TYPED and name in typed):
                    counts[name] += uses
            return counts

        return self._catalog.ask(count)

    def _with_sessions(self, origins: dict[int, str]) -> set[str]:
        sql = "SELECT 1 FROM entries JOIN sessions USING (key) WHERE entries.origin = ? LIMIT 1"
        return {kind for origin, kind in origins.items() if self._rows(sql, origin)}

    def _uses(self, origins: dict[int, str], since: float) -> list[tuple[Any, ...]]:
        catalog = self._catalog
        wanted = {key: catalog.tracker.origins[key] for key in origins}
        catalog.update(catalog.behind(Uses, origins=wanted))
        sql = f"""SELECT origin, project, how, name, sum(time >= ?), max(time) FROM (
                SELECT DISTINCT origin, project, how, name, coalesce(time, updated_at) AS time,
                    CASE WHEN time IS NULL THEN key || ' ' || place END
                FROM {Uses.name} JOIN sessions USING (key)
                WHERE origin IN ({", ".join(map(str, origins))})
            ) GROUP BY origin, project, how, name"""
        return [(origins[origin], *rest) for origin, *rest in self._rows(sql, since)]

    def first_requests(self, kind: str) -> list[Request]:
        """Return the first request of each of the agent's sessions here, latest first."""
        sql = f"""SELECT input + cache_read + cache_write, s.id, time, path, c.id, min(place)
            FROM charges AS c JOIN sessions AS s USING (key)
            WHERE {_IN_KEYS} AND c.model IS NOT NULL GROUP BY key
            HAVING input + cache_read + cache_write > 0 -- An old log may have only totals.
            ORDER BY time DESC, created_at DESC, updated_at DESC"""
        # A fork starts with a copy of its original's first request.
        return [*{row[4]: Request(*row[:4]) for row in self._about_charges(kind, sql)}.values()]

    def cost_of(self, kind: str, tokens: int) -> tuple[int, float | None]:
        """Return the recent requests here, and what it cost to send so many tokens in each."""
        from mindpane_store.activity.usage.prices import Rate, cost

        sql = f"""SELECT model, provider, count(*), sum(cache_read > 0) FROM (
                SELECT DISTINCT id, model, provider, cache_read FROM charges
                WHERE {_IN_KEYS} AND model IS NOT NULL AND time >= {_since()}
            ) GROUP BY model, provider"""
        rows, dollars = self._about_charges(kind, sql), list[float]()
        for model, provider, count, cached in rows:
            usage = Usage(tokens * (count - cached), 0, tokens * cached)
            price = cost(Rate(model, provider or ""), time.time(), count, usage, 0)[0]
            dollars += [] if price is None else [price]
        return sum(row[2] for row in rows), sum(dollars) if dollars else None

    def too_little(self, kind: str, *, here: bool = False) -> str:
        """Say why the agent's sessions cannot show that something is unused, or return ""."""

        def times(listing: Listing) -> list[tuple[float, float]]:
            keys = self._keys(listing, kind, here=here)
            sql = f"SELECT created_at, updated_at FROM sessions WHERE {_IN_KEYS}"
            return [(start, end) for start, end in self._rows(sql, json.dumps(keys))]

        spans, where = self._catalog.ask(times, kinds=[kind]), " in this project" if here else ""
        if not spans:
            return f"no session of it{where} is among your sources"
        if (recent := sum(end >= _since() for _, end in spans)) < _LEAST_SESSIONS:
            return f"it takes {_LEAST_SESSIONS} sessions{where} in {DAYS} days, and it had {recent}"
        days = int((time.time() - min(spans)[0]) / _DAY)
        return f"its sessions{where} go back only {days} days" if days < _LEAST_DAYS else ""

    def _about_charges(self, kind: str, sql: str) -> list[Any]:
        from mindpane_store.activity.catalog.tables.charges import Charges

        def ask(listing: Listing) -> list[Any]:
            keys = self._keys(listing, kind, here=True)
            self._catalog.update(self._catalog.behind(Charges, keys=keys))
            return self._rows(sql, json.dumps(keys))

        return self._catalog.ask(ask, kinds=[kind])

    def _keys(self, listing: Listing, kind: str, *, here: bool) -> list[int]:
        keys = json.dumps([*listing.keys_of(Filters(kinds=[kind]))])
        sql = f"SELECT key, project FROM sessions WHERE {_IN_KEYS} AND parent IS NULL"
        return [key for key, project in self._rows(sql, keys) if not here or self._is_here(project)]

    def _is_here(self, project: str) -> bool:
        """Return True for a folder of this project, or of another worktree of its repository."""
        return project == self._project or project in self._folders


def _since() -> float:
    return time.time() - DAYS * _DAY


def _plain(name: str) -> str:
    """Normalise the separators in a tool's name, which differ between agents."""
    return re.sub(r"[\W_]+", "_", name.lower())
