"""Tokens and cost by day, model, project, source or session. A copied request counts once."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, tzinfo
from typing import Any

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.origins import Origin, without_twins
from mindpane_store.activity.catalog.tables.charges import Charges
from mindpane_store.activity.search.request import When
from mindpane_store.activity.usage import prices
from mindpane_store.activity.usage.period import bounds
from mindpane_store.errors import InvalidValueError
from mindpane_store.files.progress import Progress
from mindpane_store.model.sessions.message import Message, Usage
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
# Of a request's copies, the fullest counts, and of those the first. An unlisted twin may
# hold requests that the listed one lacks, as the earlier files of a thread do.
_ORIGINALS = """charges AS c JOIN sessions AS s USING (key) WHERE +c.origin IN ({0})
    AND (c.id > 0 OR c.key NOT IN ({1}))
    AND NOT EXISTS (SELECT 1 FROM charges AS o WHERE o.id = c.id AND o.key != c.key
        AND +o.origin IN ({0}) AND (o.output, c.time, o.key NOT IN ({1}), c.key)
            > (c.output, o.time, c.key NOT IN ({1}), o.key))"""
_SLOT_SECONDS = 900  # Every time zone's hours begin on one.


@dataclass
class Total:
    """`cost` is in US dollars, and leaves out the models and tiers in `unpriced`.

    A session's or a turn's total has a `title`.
    """

    key: str
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    unpriced: frozenset[str] = frozenset()
    title: str | None = None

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
            **({} if self.title is None else {"title": self.title}),
            **dict(self.usage),
            "cost": cost,
            "unpriced": sorted(self.unpriced),
        }


class UsageReport:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def totals(
        self,
        by: str = "day",
        since: When | None = None,
        progress: Progress | None = None,
        *,
        until: When | None = None,
        within: Mapping[str, str] | None = None,
    ) -> list[Total]:
        """Sum usage by a grouping. Days come in order, and other groups costliest first.

        `within` narrows it to one row of other groupings, as in `{"day": "2026-03-01"}`.
        """
        if unknown := {by, *(within or ())} - _KEYS.keys():
            raise InvalidValueError(
                f"usage cannot be by {min(unknown)!r}", f"Use {', '.join(_KEYS)}."
            )
        period = bounds(since, until)

        def count(listing: Listing) -> list[Total]:
            self._update(progress)
            parts = self._priced(listing, _KEYS[by], period, within or {})
            totals = _summed(
                parts, lambda k: listing.origins[k].kind if by == "source" else k or ""
            )
            if by == "session":
                titles = self._titles(listing)
                totals = [replace(total, title=titles.get(total.key, "")) for total in totals]
            return totals

        found = self._catalog.ask(count, progress)
        return sorted(found, key=(lambda total: total.key) if by == "day" else _costliest)

    def turns(
        self,
        session_id: str,
        since: When | None = None,
        *,
        until: When | None = None,
        within: Mapping[str, str] | None = None,
    ) -> list[Total]:
        """Sum a session's usage, with its subagents', by the prompt that led to it.

        Costliest come first. A turn's key is the index of its prompt, and its title the prompt.
        """

        def count(listing: Listing) -> list[Total]:
            self._update(None)
            transcript = listing.read(session_id)
            prompts = sorted(_prompts(transcript.messages if transcript else ()))
            prompts = prompts or [(0, 0, "")]
            times, titles = [time for time, _, _ in prompts], {str(n): t for _, n, t in prompts}
            narrowed = {**(within or {}), "session": session_id}
            parts = self._priced(listing, "c.time", bounds(since, until), narrowed)
            totals = _summed(parts, lambda at: str(prompts[max(0, bisect_right(times, at) - 1)][1]))
            return [replace(total, title=titles[total.key]) for total in totals]

        return sorted(self._catalog.ask(count), key=_costliest)

    def left_out(self) -> list[str]:
        """Say which of the sessions that were read add less to a total than they used."""
        sql = """SELECT origin, sum(damaged), sum(message_count > 1 AND NOT EXISTS
                (SELECT 1 FROM charges WHERE key = s.key AND model IS NOT NULL))
            FROM sessions AS s GROUP BY origin"""

        def count(listing: Listing) -> list[str]:
            self._update(None)
            damaged, silent = Counter[str](), Counter[str]()
            for origin, broken, without in self._catalog.database.rows(sql):
                if origin in listing.origins:
                    damaged[listing.origins[origin].kind] += broken
                    silent[listing.origins[origin].kind] += without
            causes = (
                ("Damaged logs count only as far as they can be read", +damaged),
                ("Sessions that record no tokens are left out", +silent),
            )
            return [
                f"{cause}: {', '.join(f'{n:,} of {kind}' for kind, n in sorted(counts.items()))}."
                for cause, counts in causes
                if counts
            ]

        return self._catalog.ask(count)

    def prompts(self, zone: tzinfo | None) -> Counter[tuple[date, int]]:
        """Count the user's prompts to other agents, by day and hour."""

        def slots(listing: Listing) -> list[Any]:
            self._update(None)
            others = [origin for origin in listing.origins.values() if origin.kind != OWN_SOURCE]
            sql = f"""SELECT CAST(time / {_SLOT_SECONDS} AS INTEGER), count(*)
                FROM {_originals(others)} AND c.model IS NULL AND parent IS NULL GROUP BY 1"""
            return self._catalog.database.rows(sql)

        cells: Counter[tuple[date, int]] = Counter()
        for slot, count in self._catalog.ask(slots):
            moment = datetime.fromtimestamp(slot * _SLOT_SECONDS, zone)
            cells[moment.date(), moment.hour] += count
        return cells

    def _update(self, progress: Progress | None) -> None:
        self._catalog.update(self._catalog.behind(Charges), progress)
        # The ids are random, so the index is far quicker to build at once than row by row.
        self._catalog.database.rows("CREATE INDEX IF NOT EXISTS copies ON charges (id)")

    def _priced(
        self, listing: Listing, group: str, period: tuple[float, float], within: Mapping[str, str]
    ) -> Iterator[tuple[Any, Total]]:
        """Yield the value of `group` and a total, for each set of requests priced alike."""
        rows, narrowed = self._catalog.database.rows, dict(within)
        rates = rows("SELECT DISTINCT model, provider FROM charges WHERE model IS NOT NULL")
        steps = {size for rate in rates for size in prices.size_steps(prices.Rate(*rate))}
        step = "".join(f" + (input + cache_read + cache_write > {size})" for size in steps)
        kind = narrowed.pop("source", None)
        origins = [origin for origin in listing.origins.values() if kind in (None, origin.kind)]
        tests = "".join(f" AND coalesce({_KEYS[by]}, '') = ?" for by in narrowed)
        sql = f"""SELECT {group}, c.model, provider, tier, avg(time), count(*), sum(hour_cache),
                sum(searches), sum(input), sum(output), sum(cache_read), sum(cache_write)
            FROM {_originals(origins)} AND c.model IS NOT NULL AND time >= ? AND time < ? {tests}
            GROUP BY 1, 2, 3, 4, CAST(time / 86400 AS INTEGER), '' {step}"""
        for row in rows(sql, *period, *narrowed.values()):
            rate, usage = prices.Rate(*row[1:4]), Usage(*row[8:])
            time, requests, *extras = row[4:8]
            cost, lacking = prices.cost(rate, time, requests, usage, *extras)
            yield row[0], Total("", usage, cost, frozenset([] if lacking is None else [lacking]))

    def _titles(self, listing: Listing) -> dict[str, str]:
        origins = ", ".join(map(str, listing.origins))
        sql = f"SELECT id, title FROM sessions WHERE origin IN ({origins}) ORDER BY updated_at"
        return {**dict(self._catalog.database.rows(sql)), **listing.labels.titles}


def _summed(parts: Iterable[tuple[Any, Total]], key_of: Callable[[Any], str]) -> list[Total]:
    totals: dict[str, Total] = {}
    for value, part in parts:
        totals.setdefault(key := key_of(value), Total(key)).add(part)
    return [*totals.values()]


def _costliest(total: Total) -> tuple[float, int, str]:
    return -(total.cost or 0), -total.usage.total, total.key


def _prompts(messages: Iterable[Message]) -> Iterator[tuple[float, int, str]]:
    """Yield the time, the index and the first words of each of the user's messages."""
    for index, message in enumerate(messages):
        if message.role == "user" and message.timestamp and message.content:
            yield message.timestamp.timestamp(), index, " ".join(message.content[:300].split())


def _originals(origins: Collection[Origin]) -> str:
    older_twins = f"SELECT key FROM sessions WHERE NOT ({without_twins(origins)})"
    return _ORIGINALS.format(", ".join(str(origin.id) for origin in origins), older_twins)
