"""Bring the catalogue up to date with the sources."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar
from zlib import crc32

from mindpane_store.activity.catalog.agent_notes import NoteList
from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.labels import LabelFile
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.origins import Origin, own_origins
from mindpane_store.activity.catalog.table import Entry, Rows, Table
from mindpane_store.activity.catalog.tables.sessions import Summaries
from mindpane_store.activity.catalog.tracker import Tracker, unpacked
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.progress import Progress
from mindpane_store.files.project_roots import CHECKOUTS, ProjectFolders, new_checkouts
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.message import Usage
from mindpane_store.model.sessions.summary import SessionSummary

if TYPE_CHECKING:
    from mindpane_store.state.collections.pins import Pins

_BEHIND = """SELECT key, origin, address, fingerprint, cursor
    FROM cursors {index} JOIN entries USING (key) WHERE is_behind AND name = ?"""
Result = TypeVar("Result")


class Catalog:
    """The cached list of sessions and notes. All projects of a data folder share the cache.

    A store shows only the rows that come from its own folders and sources.
    """

    def __init__(
        self, workspace: Workspace, sources: Callable[[], list[Origin]], pins: Callable[[], Pins]
    ) -> None:
        self.database, self.sources = Database(workspace.data_dir, workspace.erased), sources
        self._workspace, self._own = workspace, own_origins(workspace)
        self.tracker = Tracker(self.database, self.origins)
        self._pins = pins
        self.labels = LabelFile(workspace.data_folder)
        for folder in (*workspace.folders, workspace.state_folder):
            folder.on_write = lambda path: self.tracker.notice([path])

    def origins(self) -> list[Origin]:
        """List the places that this store's sessions and notes come from."""
        notes = NoteList(self.database).by_source(self._workspace).items()
        return [*self._own, *self.sources(), *(Origin.of(kind, files) for kind, files in notes)]

    def ask(
        self,
        question: Callable[[Listing], Result],
        progress: Progress | None = None,
        *,
        kinds: Collection[str] | None = None,
    ) -> Result:
        """Bring the rows up to date and call `question` on them, repairing the cache if need be.

        With `kinds`, only the rows of those sources are brought up to date.
        """

        def answer() -> Result:
            self.tracker.scan(kinds)
            self.describe(progress, kinds=kinds)
            return question(self.listing())

        return self.database.recovering(answer)

    def sessions(
        self, filters: Filters, limit: int | None = None, offset: int = 0
    ) -> list[SessionSummary]:
        return self.ask(lambda listing: listing.sessions(filters, limit, offset))

    def listing(self) -> Listing:
        """Return the rows as of the last scan."""
        pins, labels = self.pinned_ids(), self.labels.read()
        return Listing(self.database, self.tracker.origins, pins, labels, self._here)

    @cached_property
    def _here(self) -> ProjectFolders:
        return ProjectFolders(self._workspace.project_dir)

    def pinned_ids(self) -> list[str]:
        """Return the ids from the cache if it can, as reading `pinned.json` imports pydantic."""
        folder = self._workspace.data_folder
        path, data = existing_spelling(folder.root, "pinned.json"), b""
        with suppress(StoreError):
            if (found := folder.read(path)) is None:
                return []
            data = found
        sql = "SELECT ids FROM pins WHERE checksum = ? AND coalesce(expires_at > ?, TRUE)"
        cached = self.database.value(sql, crc32(data), time.time())
        ids: list[str] = json.loads(cached) if cached else self._pins().ids("session")
        # A broken file is not cached, so that it is reported each time.
        if not cached and not self._pins().problem() and folder.read(path) == data:
            ends = [pin.expires_at.timestamp() for pin in self._pins().all() if pin.expires_at]
            with self.database.transaction() as connection:
                connection.execute("DELETE FROM pins")
                row = crc32(data), min(ends, default=None), json.dumps(ids)
                connection.execute("INSERT INTO pins VALUES (?, ?, ?)", row)
        return ids

    def usage(self, session_ids: Collection[str]) -> dict[str, Usage]:
        """Sum the tokens in each session's log, by id, even those copied there from another."""
        from mindpane_store.activity.catalog.tables.charges import Charges

        def sums() -> dict[str, Usage]:
            keys = self.listing().keys(session_ids)
            self.update(self.behind(Charges, keys=keys))
            sql = """SELECT key, sum(input), sum(output), sum(cache_read), sum(cache_write)
                FROM charges WHERE model IS NOT NULL AND key IN (SELECT value FROM json_each(?))
                GROUP BY key"""
            rows = self.database.rows(sql, json.dumps([*keys]))
            return {keys[key]: Usage(*counts) for key, *counts in rows}

        return self.database.recovering(sums)

    def unread(self) -> list[Entry]:
        """List the entries whose row in the catalogue is missing or out of date."""
        return self.behind(Summaries)

    def describe(
        self,
        progress: Progress | None = None,
        *,
        seconds: float | None = None,
        kinds: Collection[str] | None = None,
    ) -> None:
        """Update the catalogue's rows. With a limit of `seconds`, the newest are read first."""
        unread = [entry for entry in self.unread() if kinds is None or entry.origin.kind in kinds]
        if seconds:
            unread.sort(key=lambda entry: disk.signature(entry.address) or (), reverse=True)
        self.update(unread, progress, seconds=seconds, alone=bool(seconds))

    def behind(
        self,
        table: type[Table],
        *,
        keys: Collection[int] | None = None,
        origins: Mapping[int, Origin] | None = None,
    ) -> list[Entry]:
        """List the entries, or those of `keys`, that have changed since the table read them."""
        table.install(self.database)
        origins = self.tracker.origins if origins is None else origins
        sql = _BEHIND.format(index="INDEXED BY behind" if keys is None else "")
        if keys is not None:
            sql += f" AND key IN ({', '.join(map(str, keys))})"
        return [
            Entry(key, origins[origin], unpacked(address), fingerprint, {table: cursor})
            for key, origin, address, fingerprint, cursor in self.database.rows(sql, table.name)
            if origin in origins
        ]

    def update(
        self,
        entries: list[Entry],
        progress: Progress | None = None,
        *,
        seconds: float | None = None,
        alone: bool = False,
        stream: Callable[[Rows], None] | None = None,
    ) -> None:
        """Read the entries. Unless `alone`, each read also feeds the other tables that are behind.

        `stream` takes the rows of a streamed table, and must record its cursors.
        """
        if not entries:
            return
        from mindpane_store.activity.catalog.updating import standard_tables, update

        if not alone:
            # The catalogue's row comes first, because saving a charge may need the session's time.
            fed: dict[int, dict[type[Table], str | None]] = {entry.key: {} for entry in entries}
            for table in sorted(standard_tables(), key=lambda table: table is not Summaries):
                for entry in self.behind(table, keys=fed):
                    fed[entry.key] |= entry.cursors
            entries = [entry._replace(cursors=fed[entry.key] | entry.cursors) for entry in entries]
        update(self._workspace, self.database, entries, progress, seconds, stream)
        self._record_checkouts([entry.key for entry in entries if Summaries in entry.cursors])

    def _record_checkouts(self, keys: list[int]) -> None:
        """Note which repository these sessions' folders are in, while they can still be asked."""
        sql = "SELECT DISTINCT project FROM sessions WHERE key IN (SELECT value FROM json_each(?))"
        if new := new_checkouts(folder for (folder,) in self.database.rows(sql, json.dumps(keys))):
            from mindpane_store.files.json_file import JsonFile
            from mindpane_store.text.parsing.shapes import an_object

            state = self._workspace.state_folder
            with state.warn_on_failure():
                JsonFile(state, state.root / CHECKOUTS, an_object).edit(lambda raw: raw.update(new))
