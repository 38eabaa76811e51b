"""Every project that mindpane, or any source, has worked in."""

import os
from typing import Any, NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.model.sessions.summary import iso_seconds


class Project(NamedTuple):
    path: str
    sources: list[str]
    session_count: int = 0
    updated_at: float | None = None

    @property
    def name(self) -> str:
        return os.path.basename(self.path) or self.path

    def as_json(self) -> dict[str, Any]:
        time = None if self.updated_at is None else iso_seconds(self.updated_at)
        more = {"name": self.name, "updated_at": time, "exists": os.path.isdir(self.path)}
        return self._asdict() | more


def with_sessions(catalog: Catalog) -> list[Project]:
    """List the projects that have sessions in the catalogue, latest first, without rescanning."""
    origins = catalog.tracker.origins
    where, values = Filters().sql(origins.values())
    sql = f"""SELECT project, origin, sum(parent IS NULL), max(updated_at) FROM sessions
        WHERE {where} AND project GLOB '/*' GROUP BY project, origin ORDER BY 4 DESC"""
    found: dict[str, Project] = {}
    for name, origin, count, time in catalog.database.rows(sql, *values):
        path = os.path.normpath(name)
        known = found.get(path) or Project(path, [], 0, time)
        sources = sorted({*known.sources, origins[origin].kind})
        found[path] = Project(path, sources, known.session_count + count, known.updated_at)
    return list(found.values())
