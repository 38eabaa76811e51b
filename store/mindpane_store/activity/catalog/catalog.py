"""Bring the catalogue up to date with the sources."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from mindpane_store.activity.catalog.agent_notes import NoteList
from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.labels import LabelFile
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.origins import Origin, own_origins
from mindpane_store.activity.catalog.pins import pinned_ids
from mindpane_store.activity.catalog.reader import Entry, Reader, reading_ahead
from mindpane_store.activity.catalog.tracker import Tracker, unpacked
from mindpane_store.files import disk
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.summary import SessionSummary

if TYPE_CHECKING:
    from mindpane_store.state.collections.pins import Pins

Progress = Callable[[int, int], None]  # Entries done, and entries in all.
Result = TypeVar("Result")


class Catalog:
    """One cache serves all projects of a data folder. A store shows the rows of its origins."""

    def __init__(
        self, workspace: Workspace, sources: Callable[[], list[Origin]], pins: Callable[[], Pins]
    ) -> None:
        self.database, self.sources = Database(workspace.data_dir, workspace.erased), sources
        own = own_origins(workspace)
        notes = NoteList(self.database)

        def origins() -> list[Origin]:
            theirs = notes.by_source(workspace).items()
            return [*own, *sources(), *(Origin.of(kind, files) for kind, files in theirs)]

        self.tracker = Tracker(self.database, origins)
        self._data_folder, self._pins = workspace.data_folder, pins
        self.labels = LabelFile(workspace.data_folder)
        for folder in (*workspace.folders, workspace.state_folder):
            folder.on_write = lambda path: self.tracker.notice([path])

    def ask(
        self,
        question: Callable[[Listing], Result],
        progress: Progress | None = None,
        *,
        kinds: Collection[str] | None = None,
    ) -> Result:
        """Put a question to the rows as the files are now, whatever state the cache is in.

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
        """The rows as of the last scan."""
        return Listing(self.database, self.tracker.origins, self.pinned_ids(), self.labels.read())

    def pinned_ids(self) -> list[str]:
        return pinned_ids(self.database, self._data_folder, self._pins)

    def unread(self) -> list[Entry]:
        sql = """SELECT key, origin, address, fingerprint, cursor FROM entries INDEXED BY unread
            WHERE described IS NOT fingerprint"""
        return self.entries(self.database.rows(sql))

    def entries(self, rows: Iterable[Any]) -> list[Entry]:
        """Those of the rows whose origin this store has, and so can read."""
        origins = self.tracker.origins
        return [
            Entry(key, origins[origin], unpacked(address), fingerprint, cursor)
            for key, origin, address, fingerprint, cursor in rows
            if origin in origins
        ]

    def describe(
        self,
        progress: Progress | None = None,
        *,
        seconds: float | None = None,
        kinds: Collection[str] | None = None,
    ) -> None:
        """Read what has no row yet, or one that is out of date. In a hurry, the newest go first."""
        reader, start = Reader(self.database), time.monotonic()
        unread = [entry for entry in self.unread() if kinds is None or entry.origin.kind in kinds]
        if seconds:
            unread.sort(key=lambda entry: disk.signature(entry.address) or (), reverse=True)
        for done, entry in enumerate(reading_ahead(unread), 1):
            deque(reader.read(entry).batches, maxlen=0)
            if progress:
                progress(done, len(unread))
            if seconds and time.monotonic() - start > seconds:
                break
        reader.save()
