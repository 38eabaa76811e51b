"""How a source stands."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.sessions.listing import Listing
from mindpane_store.sources.grants import Source


class Status(NamedTuple):
    """`kept_only` counts the sessions that their owner has deleted."""

    source: Source
    sessions: int
    kept_only: int
    damaged: int
    unknown_records: int
    problems: list[str]

    def as_json(self) -> dict[str, Any]:
        counts = self._asdict()
        del counts["source"]
        return self.source.as_json() | counts


def status_of(source: Source, listing: Listing, copies: Path, problems: list[StoreError]) -> Status:
    versions = listing.newest([source.kind], None)
    rows = [listing.summary(version) for version in versions]
    return Status(
        source,
        len(rows),
        sum(row.path.startswith(f"{copies}/") for row in rows),
        sum(row.damaged for row in rows),
        sum(map(listing.unknown_records, versions)),
        list(dict.fromkeys(map(str, problems))),
    )
