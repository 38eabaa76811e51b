"""Tokens and cost by day, model, project, source or session. A copied request counts once."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import Any

from mindpane_store.activity.catalog.catalog import Catalog, Progress
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.origins import Origin, without_twins
from mindpane_store.activity.catalog.tables.charges import Charges
from mindpane_store.activity.search.request import When, seconds
from mindpane_store.activity.usage import prices
from mindpane_store.errors import InvalidValueError
from mindpane_store.model.sessions.message import Usage
from mindpane_store.model.sessions.summary import OWN_SOURCE

_DAY = "date(c.time, 'unixepoch', 'localtime')"
_KEYS = {
    "day": _DAY,
    "model": "c.model",
    "project": "s.project",
    "source": "c.origin",
    "session": "coalesce(nullif(s.parent, ''), s.id)",
}
GROUPINGS = tuple(_KEYS)
# Of a request's copies, the fullest counts, and of those the first.
_ORIGINALS = """charges AS c JOIN sessions AS s USING (key) WHERE +c.origin IN ({0})
    AND c.key NOT IN ({1})
    AND NOT EXISTS (SELECT 1 FROM charges AS o WHERE o.id = c.id AND o.key != c.key
        AND +o.origin IN ({0}) AND o.key NOT IN ({1})
        AND (o.output, c.time, c.key) > (c.output, o.time, o.key))"""
_SLOT_SECONDS = 900  # Every time zone's hours begin on one.


@dataclass
class Total:
    """`cost` is in US dollars, and leaves out the models in `unpriced`."""

    key: str
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    unpriced: frozenset[str] = frozenset()

    def add(self, other: "Total") -> None:
        self.usage += other.usage
        self.unpriced |= other.unpriced
        if other.cost is not None:
            self.cost = (self.cost or 0) + other.cost

    @classmethod
    def of(cls, totals: Iterable["Total"]) -> "Total":
        whole = cls("total")
        for total in totals:
            whole.add(total)
        return whole

    def as_json(self) -> dict[str, Any]:
        cost = self.cost and round(self.cost, 8)
        return {
            "key": self.key,
            **dict(self.usage),
            "cost": cost,
            "unpriced": sorted(self.unpriced),
        }


class UsageReport:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def totals(
        self, by: str = "day", since: When | None = None, progress: Progress | None = None
    ) -> list[Total]:
        """Sum usage by a grouping. Days come in order, and other groups costliest first."""
        if by not in _KEYS:
            raise InvalidValueError(f"usage cannot be by {by!r}", f"Use {', '.join(_KEYS)}.")
        start = -1e12 if since is None else seconds(since)
        found = self._catalog.ask(lambda rows: self._totals(rows, by, start, progress), progress)
        if by == "day":
            return sorted(found, key=lambda total: total.key)
        return sorted(found, key=lambda total: (-(total.cost or 0), -total.usage.total, total.key))

    def prompts(
        self, zone: tzinfo | None, progress: Progress | None = None
    ) -> Counter[tuple[date, int]]:
        """Count the user's prompts to other agents, by day and hour."""

        def slots(listing: Listing) -> list[Any]:
            self._update(progress)
            others = [origin for origin in listing.origins.values() if origin.kind != OWN_SOURCE]
            sql = f"""SELECT CAST(time / {_SLOT_SECONDS} AS INTEGER), count(*)
                FROM {_originals(others)} AND c.model IS NULL AND parent IS NULL GROUP BY 1"""
            return self._catalog.database.rows(sql)

        cells: Counter[tuple[date, int]] = Counter()
        for slot, count in self._catalog.ask(slots, progress):
            moment = datetime.fromtimestamp(slot * _SLOT_SECONDS, zone)
            cells[moment.date(), moment.hour] += count
        return cells

    def _update(self, progress: Progress | None) -> None:
        self._catalog.update(self._catalog.behind(Charges), progress)
        # The ids are random, so the index is far quicker to build at once than row by row.
        self._catalog.database.rows("CREATE INDEX IF NOT EXISTS copies ON charges (id)")

    def _totals(
        self, listing: Listing, by: str, start: float, progress: Progress | None
    ) -> list[Total]:
        self._update(progress)
        rows = self._catalog.database.rows
        models = rows("SELECT DISTINCT model FROM charges WHERE model IS NOT NULL")
        starts = {size for (model,) in models for size in prices.tier_starts(model)}
        tier = "".join(f" + (input + cache_read + cache_write > {size})" for size in starts)
        sql = f"""SELECT {_KEYS[by]}, c.model, avg(time), count(*), sum(hour_cache),
                sum(input), sum(output), sum(cache_read), sum(cache_write)
            FROM {_originals(listing.origins.values())} AND c.model IS NOT NULL AND time >= ?
            GROUP BY 1, 2, CAST(time / 86400 AS INTEGER), '' {tier}"""
        totals: dict[str, Total] = {}
        for key, model, time, requests, hour_cache, *counts in rows(sql, start):
            key, usage = listing.origins[key].kind if by == "source" else key or "", Usage(*counts)
            cost = prices.cost(model, time, requests, usage, hour_cache)
            part = Total(key, usage, cost, frozenset([model] if cost is None else []))
            totals.setdefault(key, Total(key)).add(part)
        return [*totals.values()]


def _originals(origins: Collection[Origin]) -> str:
    older_twins = f"SELECT key FROM sessions WHERE NOT ({without_twins(origins)})"
    return _ORIGINALS.format(", ".join(str(origin.id) for origin in origins), older_twins)
