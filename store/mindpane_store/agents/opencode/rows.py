"""An opencode session as lines for an archive, and those lines as rows of another database.

A session that went on in both places gets other endings for all of its ids. They sort as before.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.files.changes.row_step import RowChange, Values
from mindpane_store.model.projects.addresses import record_in
from mindpane_store.model.projects.arrival import GROWN, NEW, SAME, TWIN, Arrival
from mindpane_store.model.projects.item import Item
from mindpane_store.model.sessions.fields import object_of

_ENDING, _SHORTEST_RANDOM_ID = 6, 26
_STAYS_HOME = "permission", "share_url", "workspace_id", "revert"
_TALK = "message", "part"


def session_lines(database: Database, session: str) -> list[bytes]:
    return [
        json.dumps({"table": table, "row": row}, default=str).encode() + b"\n"
        for table, row in _rows_of(database, session)
    ]


def _rows_of(database: Database, session: str) -> Iterator[tuple[str, Values]]:
    row = database.row("SELECT * FROM session WHERE id = ?", session)
    yield "session", {name: value for name, value in row.items() if name not in _STAYS_HOME}
    for table in _TALK:
        sql = f"SELECT * FROM {table} WHERE session_id = ? ORDER BY id"
        yield from ((table, row) for row in database.rows(sql, session))


class ArrivingRows:
    def __init__(self, database: Database, plan: Arrival, project_id: str) -> None:
        self._database, self._plan, self._project_id = database, plan, project_id
        self._ids: dict[str, str] = {}
        self.changes: list[RowChange] = []

    def add(self, name: str, item: Item) -> str:
        """Plan one session, after its parent, and return its outcome."""
        rows = [*self._allowed(item)]
        theirs = {_stem(row["id"]) for table, row in rows if table in _TALK}
        sql = "SELECT id FROM session WHERE id = ?3 OR substr(id, 1, ?1) = ?2 ORDER BY id != ?3"
        found = self._database.rows(sql, len(_stem(name)), _stem(name), name)
        versions = {row["id"]: self._talk_of(row["id"]) for row in found}
        taken = {*self._ids.values()}
        same = [(own, SAME) for own, ours in versions.items() if theirs <= ours.keys()]
        grown = [
            (own, GROWN)
            for own, ours in versions.items()
            if ours.keys() < theirs and own not in taken
        ]
        own, outcome = next(iter(same + grown), (name, TWIN if versions else NEW))
        while outcome == TWIN and (own in versions or own in taken):
            own = _stem(name) + hashlib.sha256(own.encode()).hexdigest()[:_ENDING]
        self._ids[name] = own
        if outcome != SAME:
            self._write(
                rows,
                item,
                own,
                versions.get(own, {}),
                is_copy=own != name or bool(versions.keys() - {own}),
            )
        return outcome

    def _talk_of(self, session: str) -> dict[str, str]:
        sql = " UNION ALL ".join(f"SELECT id FROM {table} WHERE session_id = ?1" for table in _TALK)
        return {_stem(row["id"]): row["id"] for row in self._database.rows(sql, session)}

    def _allowed(self, item: Item) -> Iterator[tuple[str, Values]]:
        """Yield the rows of the three tables, with the plain columns that this database has."""
        columns = {
            table: {
                c["name"]
                for c in self._database.rows("SELECT name FROM pragma_table_info(?)", table)
            }
            - {*_STAYS_HOME}
            for table in ("session", *_TALK)
        }
        for line in item.lines():
            record = record_in(self._plan.erased.file(line) or b"")
            table, row = str(record.get("table")), object_of(record.get("row"))
            if table in columns and isinstance(row.get("id"), str):
                plain = {k: v for k, v in row.items() if not isinstance(v, dict | list)}
                yield table, {name: plain[name] for name in plain if name in columns[table]}

    def _write(
        self,
        rows: list[tuple[str, Values]],
        item: Item,
        own: str,
        present: dict[str, str],
        *,
        is_copy: bool,
    ) -> None:
        def local(name: Any) -> Any:
            if not isinstance(name, str):
                return name
            fresh = _stem(name) + own[-_ENDING:] if is_copy else name
            return present.get(_stem(name), fresh)

        messages = {row["id"] for table, row in rows if table == "message"}
        for table, row in rows:
            key = {"id": own if table == "session" else local(row["id"])}
            row = {name: value for name, value in row.items() if name != "id"}
            old = self._database.row(f"SELECT * FROM {table} WHERE id = ?", key["id"])
            if table == "session":
                row |= self._place_of(row, item, old)
            elif (old and old["session_id"] != own) or (
                table == "part" and row.get("message_id") not in messages
            ):
                continue  # An archive may not reach into another session.
            else:
                row["session_id"] = own
                row |= {"message_id": local(row["message_id"])} if "message_id" in row else {}
                data = object_of(json_in(row.get("data")))
                if (parent := data.get("parentID")) != local(parent):
                    row["data"] = json.dumps(data | {"parentID": local(parent)})
            if not old:
                self.changes.append(RowChange(table, key, None, row))
            elif after := {name: value for name, value in row.items() if old[name] != value}:
                self.changes.append(RowChange(table, key, {n: old[n] for n in after}, after))

    def _place_of(self, row: Values, item: Item, old: Values) -> Values:
        place: Values = {"directory": self._plan.here(item.folder), "project_id": self._project_id}
        place["parent_id"] = self._ids.get(row.get("parent_id", ""))
        return {name: old[name] for name in place} if old else place


def _stem(name: str) -> str:
    """Return the start that an id shares with its copies. That of a short id is all of it."""
    is_random = len(name) >= _SHORTEST_RANDOM_ID and "--" not in name
    return name[:-_ENDING] if is_random else name.partition("--")[0] + "--"
