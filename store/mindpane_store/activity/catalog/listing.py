"""Queries on the catalogue's rows."""

import json
import re
from collections.abc import Collection, Container, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property
from math import inf
from typing import Any

from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.filters import HERE, Filters
from mindpane_store.activity.catalog.following import follow_moves
from mindpane_store.activity.catalog.labels import Labels
from mindpane_store.activity.catalog.origins import Origin, without_twins
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.activity.catalog.scope import Scope
from mindpane_store.activity.catalog.tracker import unpacked
from mindpane_store.files.moves import recorded_moves
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.summary import NoteSummary, SessionSummary, Summary
from mindpane_store.state.memory.note_files import Note, NoteFiles
from mindpane_store.state.sessions.places import claim_id
from mindpane_store.text.unicode import well_formed

_SESSIONS = """SELECT key, origin, id, title, model, project, agent, message_count, created_at,
    updated_at, damaged, archived, pinned, path, parent,
    (SELECT count(DISTINCT id) FROM sessions AS run WHERE run.parent = s.id),
    instr(id, '~') OR EXISTS (SELECT 1 FROM sessions AS o WHERE o.id = s.id AND o.key != s.key)
    FROM sessions AS s"""
# With the columns that only sessions have, so that one filter serves both.
_NOTES = """SELECT key, id, title, project, line_count, updated_at, damaged, path, origin
    FROM (SELECT *, updated_at AS created_at, '' AS model, FALSE AS archived FROM notes)"""
_AMONG = "key IN (SELECT value FROM json_each(?))"
_IN_PROJECTS = "project IN (SELECT value FROM json_each(?))"
_NEWEST_FIRST = "ORDER BY updated_at DESC, key"
# It steps through the index from one project to the next, where DISTINCT would read all of it.
_PROJECTS = """WITH RECURSIVE found (name) AS (SELECT min(project) FROM sessions UNION ALL
        SELECT (SELECT min(project) FROM sessions WHERE project > name) FROM found
        WHERE name IS NOT NULL)
    SELECT name FROM found WHERE name IS NOT NULL UNION SELECT project FROM notes"""
_ANY = Filters(hidden=None)
_GROUPS = {"project": "project", "source": "origin"}


class Listing:
    """Reads the catalogue. A subagent's run is in no list, but is found by id, search or parent."""

    def __init__(
        self,
        database: Database,
        origins: Mapping[int, Origin],
        pins: list[str],
        labels: Labels,
        here: Container[str] = (),
    ) -> None:
        self._database, self.origins, self._pins = database, origins, dict.fromkeys(pins)
        self.labels, self._here = labels, here
        self._in_scope: dict[Scope, tuple[str, list[object]]] = {}

    def sessions(
        self,
        filters: Filters,
        limit: int | None = None,
        offset: int = 0,
        without: Collection[int] = (),
    ) -> list[SessionSummary]:
        """List sessions, newest first, leaving out the keys in `without`."""
        where, values = self._listed(filters, without)
        page = f"SELECT key FROM sessions WHERE {where} {_NEWEST_FIRST} LIMIT ? OFFSET ?"
        sql = f"{_SESSIONS} WHERE key IN ({page}) {_NEWEST_FIRST}"
        return [*self._select(sql, *values, -1 if limit is None else limit, offset).values()]

    def count(self, filters: Filters, without: Collection[int] = ()) -> int:
        where, values = self._listed(filters, without)
        return int(self._database.value(f"SELECT count(*) FROM sessions WHERE {where}", *values))

    def place(self, session_id: str, filters: Filters, without: Collection[int] = ()) -> int | None:
        """Return the session's position in the result of `sessions`."""
        key, (where, values) = self.key(session_id), self._listed(filters, without)
        sql = f"SELECT updated_at FROM sessions WHERE {where} AND key = ?"
        if (time := self._database.value(sql, *values, key)) is None:
            return None
        earlier = "updated_at >= ? AND (updated_at > ? OR key < ?)"
        sql = f"SELECT count(*) FROM sessions WHERE {where} AND {earlier}"
        return int(self._database.value(sql, *values, time, time, key))

    def pinned(self, filters: Filters) -> dict[int, SessionSummary]:
        """Return the pinned sessions by key: ours in order, then those pinned in their files."""
        keys = [key for key in map(self.key, self._pins) if key is not None]
        keys += [key for (key,) in self._database.rows("SELECT key FROM sessions WHERE pinned")]
        found = self._sessions_among(keys, filters)
        return {key: found[key] for key in keys if key in found}

    def groups(self, by: str, filters: Filters, without: Collection[int] = ()) -> dict[str, int]:
        """Count the sessions of each project or source, with the latest group first."""
        where, values = self._listed(filters, without)
        sql = f"""SELECT {_GROUPS[by]}, count(*) FROM sessions WHERE {where}
            GROUP BY 1 ORDER BY max(updated_at) DESC"""
        counts: dict[str, int] = {}
        for group, count in self._database.rows(sql, *values):
            name = self.origins[group].kind if by == "source" else group or ""
            counts[name] = counts.get(name, 0) + count
        return counts

    def days(self, filters: Filters, without: Collection[int] = ()) -> dict[date | None, int]:
        """Count the sessions of each local day, the latest first. None is for impossible times."""
        # This steps through the index, where GROUP BY would convert and sort every row's time.
        where, values = self._listed(filters, without)
        rows = f"FROM sessions WHERE {where} AND updated_at >= ? AND updated_at < ?"
        latest = f"SELECT updated_at {rows} {_NEWEST_FIRST} LIMIT 1"
        counts: dict[date | None, int] = {}
        end = inf
        while (time := self._database.value(latest, *values, -inf, end)) is not None:
            day, start = _day_of(time)
            count = self._database.value(f"SELECT count(*) {rows}", *values, start, end)
            counts[day], end = counts.get(day, 0) + count, start
        return counts

    def has_sessions_here(self) -> bool:
        """Return True if a listed session names this project or one of its worktrees."""
        where, values = self._listed(Filters(), ())
        sql = f"SELECT 1 FROM sessions WHERE {where} AND {_IN_PROJECTS} LIMIT 1"
        named = json.dumps([*filter(None, self._folders_here)])
        return bool(self._database.value(sql, *values, named))

    def subagents(self, parent: SessionSummary, scope: Scope | None = None) -> list[SessionSummary]:
        """List the subagents' runs that a session started, oldest first."""
        where, values = self._where(Filters(kinds=[parent.source], scope=scope))
        sql = f"{_SESSIONS} WHERE {where} AND parent = ? ORDER BY created_at, key"
        return [*self._select(sql, *values, _base(parent.id)).values()]

    def renamed(self, filters: Filters) -> dict[int, SessionSummary]:
        """Return the renamed sessions by key. Their new titles are not in the index."""
        keys = self.keys(self.labels.titles)
        return self._sessions_among([*keys], filters) if keys else {}

    def summaries(self, keys: Sequence[int], filters: Filters) -> dict[int, Summary]:
        where, values = self._where(filters)
        rows = self._database.rows(
            f"{_NOTES} WHERE {where} AND {_AMONG}", *values, json.dumps(keys)
        )
        notes = {
            key: NoteSummary(
                name,
                title,
                project,
                lines,
                time,
                bool(damaged),
                unpacked(path),
                self.origins[origin].kind,
            )
            for key, name, title, project, lines, time, damaged, path, origin in rows
        }
        return {**notes, **self._sessions_among(keys, filters)}

    def find(self, session_id: str) -> SessionSummary | None:
        key = self.key(session_id)
        return None if key is None else self._sessions_among([key], _ANY).get(key)

    def ids(self, prefix: str, filters: Filters = _ANY) -> list[str]:
        start, (where, values) = _base(prefix.rstrip("~")), self._where(filters)
        sql = f"{_SESSIONS} WHERE {where} AND id BETWEEN ? AND ?"
        found = self._select(sql, *values, start, f"{start}\U0010ffff").values()
        return [row.id for row in found if row.id.startswith(prefix)]

    def totals(self, kind: str, under: str) -> tuple[int, int, int, int]:
        """Count a source's sessions, those under a path, the damaged ones and unknown records."""
        where, values = Filters(kinds=[kind]).sql(self.origins.values())
        sql = f"SELECT parent IS NULL, path, damaged, unknown_records FROM sessions WHERE {where}"
        rows = self._database.rows(sql, *values)
        counts = [(a, unpacked(path).startswith(under), c, d) for a, path, c, d in rows]
        listed, within, damaged, unknown = map(sum, zip((0, 0, 0, 0), *counts, strict=True))
        return listed, within, damaged, unknown

    def fingerprint(self, session_id: str) -> object:
        sql = "SELECT fingerprint FROM entries WHERE key = ?"
        return self._database.value(sql, self.key(session_id))

    def read(self, session_id: str) -> Transcript | None:
        return self.read_entry(self.key(session_id))

    def read_entry(self, key: int | None) -> Transcript | None:
        sql = "SELECT origin, address FROM entries WHERE key = ?"
        for origin, address in self._database.rows(sql, key):
            if not isinstance(source := self.origins[origin].source, NoteFiles):
                read = read_safely(source, unpacked(address), erased=self._database.erased)
                return follow_moves(read, source.folder, recorded_moves())
        return None

    def read_note(self, note_id: str) -> Note | None:
        for origin, path in self._database.rows(
            "SELECT origin, path FROM notes WHERE id = ?", note_id
        ):
            if origin in self.origins and isinstance(s := self.origins[origin].source, NoteFiles):
                note, scrub = s.read(unpacked(path)), self._database.erased.text
                return note._replace(title=scrub(note.title), text=scrub(note.text))
        return None

    def _where(self, filters: Filters) -> tuple[str, list[object]]:
        if filters.project == HERE:
            filters = filters._replace(folders=self._folders_here)
        where, values = filters.sql(self.origins.values())
        if filters.hidden is not None:
            where += f" AND key {'IN' if filters.hidden else 'NOT IN'} ({self._hidden_keys})"
        if scope := filters.scope:
            if scope not in self._in_scope:
                self._in_scope[scope] = self._scope_condition(scope)
            condition, more = self._in_scope[scope]
            return f"{where} AND {condition}", [*values, *more]
        return where, values

    def _scope_condition(self, scope: Scope) -> tuple[str, list[object]]:
        """Return SQL that names the allowed rows, so that one added meanwhile is left out."""
        if self.labels.problem:  # Which sessions are hidden is not known.
            raise self.labels.problem
        sql = (
            "SELECT DISTINCT origin, project FROM sessions UNION SELECT origin, project FROM notes"
        )
        allowed = [
            f"{origin}:{project}"
            for origin, project in self._database.rows(sql)
            if origin in self.origins and scope.allows(self.origins[origin].kind, project)
        ]
        is_allowed = "(origin || ':' || project) IN (SELECT value FROM json_each(?))"
        # A subagent's prompt comes from its parent, wherever the subagent then worked.
        sql = f"""SELECT DISTINCT id FROM sessions AS s
            WHERE id IN (SELECT parent FROM sessions WHERE parent IS NOT NULL)
            AND origin IN ({", ".join(map(str, self.origins))}) AND NOT {is_allowed}"""
        parents = [name for (name,) in self._database.rows(sql, json.dumps(allowed))]
        withheld = ", ".join(filter(None, [self._hidden_keys, *map(str, self._runs_of(parents))]))
        return f"{is_allowed} AND key NOT IN ({withheld})", [json.dumps(allowed)]

    @cached_property
    def _folders_here(self) -> list[str]:
        rows = self._database.rows(_PROJECTS)
        return [folder for (folder,) in rows if not folder or folder in self._here]

    @cached_property
    def _hidden_keys(self) -> str:
        """Return the keys of hidden sessions and their subagents, as an SQL list."""
        hidden = self.labels.hidden
        return ", ".join(map(str, [*self.keys(hidden), *self._runs_of(hidden)]))

    def _runs_of(self, session_ids: Collection[str]) -> list[int]:
        """Return the keys of these sessions' subagents, and of theirs in turn."""
        if not session_ids:
            return []
        sql = """WITH RECURSIVE family (id) AS (SELECT value FROM json_each(?)
                UNION SELECT s.id FROM sessions AS s JOIN family ON s.parent = family.id)
            SELECT key FROM sessions WHERE parent IN family"""
        return [key for (key,) in self._database.rows(sql, json.dumps([*map(_base, session_ids)]))]

    def keys_of(self, filters: Filters) -> set[int]:
        """Return the keys of all sessions that pass the filters, with subagents' runs."""
        where, values = self._where(filters)
        rows = self._database.rows(f"SELECT key FROM sessions WHERE {where}", *values)
        return {key for (key,) in rows}

    def keys_here(self, limit: int) -> list[int]:
        """Return the keys of this project's sessions and notes, up to `limit` of them."""
        sql = f"""SELECT key FROM sessions WHERE {_IN_PROJECTS}
            UNION ALL SELECT key FROM notes WHERE {_IN_PROJECTS} LIMIT ?"""
        here = json.dumps(self._folders_here)
        return [key for (key,) in self._database.rows(sql, here, here, limit)]

    def keys(self, session_ids: Collection[str]) -> dict[int, str]:
        return {key: name for name in session_ids if (key := self.key(name)) is not None}

    def _listed(self, filters: Filters, without: Collection[int]) -> tuple[str, list[object]]:
        where, values = self._where(filters)
        left_out = ", ".join(map(str, without))
        return f"{where} AND parent IS NULL AND key NOT IN ({left_out})", values

    def _sessions_among(self, keys: Sequence[int], filters: Filters) -> dict[int, SessionSummary]:
        where, values = self._where(filters)
        return self._select(f"{_SESSIONS} WHERE {where} AND {_AMONG}", *values, json.dumps(keys))

    def _select(self, sql: str, *values: object) -> dict[int, SessionSummary]:
        return {row[0]: self._summary(row) for row in self._database.rows(sql, *values)}

    def _summary(self, row: Any) -> SessionSummary:
        key, origin, name, title = row[:4]
        *fields, damaged, archived, pinned, path, parent, runs, clashes = row[4:]
        name = self._claims(name).get(key, name) if clashes else name
        flags = bool(damaged), bool(archived), bool(pinned) or name in self._pins
        kind, title = self.origins[origin].kind, self.labels.titles.get(name, title)
        return SessionSummary._make(
            (name, title, kind, *fields, *flags, unpacked(path), parent, runs, None, None, False)
        )

    def key(self, session_id: str) -> int | None:
        claims = self._claims(well_formed(session_id))
        return next((key for key, given in claims.items() if given == session_id), None)

    def _claims(self, session_id: str) -> dict[int, str]:
        """Return each key's unique id. Later sessions with one id get `~2`, `~3` and so on."""
        base, order = _base(session_id), {origin: n for n, origin in enumerate(self.origins)}
        sql = "SELECT origin, archived, path, key, id FROM sessions WHERE id BETWEEN ? AND ?"
        sql += f" AND {without_twins(self.origins.values())}"
        rows = [
            *self._database.rows(sql, base, base),
            *self._database.rows(sql, f"{base}~0", f"{base}~:"),
        ]
        taken: set[str] = set()
        rivals: list[Any] = sorted(
            (order[origin], *rest) for origin, *rest in rows if origin in order
        )
        return {key: claim_id(wanted, taken) for *_, key, wanted in rivals}


def _day_of(time: float) -> tuple[date | None, float]:
    """Return a time's local day, and the time at which that began."""
    try:
        moment = datetime.fromtimestamp(time)
        midnight = datetime(moment.year, moment.month, moment.day)
        return moment.date(), min(time, midnight.timestamp())
    except (ValueError, OverflowError, OSError):
        return None, time


def _base(session_id: str) -> str:
    return well_formed(re.sub(r"(~\d+)+$", "", session_id))
