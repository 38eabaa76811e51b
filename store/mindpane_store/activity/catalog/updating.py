"""The one loop that brings derived tables up to date."""

import pkgutil
import sys
from collections.abc import Callable, Generator
from contextlib import closing
from functools import cache
from importlib import import_module
from time import monotonic

from mindpane_store import system
from mindpane_store.activity.catalog import tables
from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.deriving import derive
from mindpane_store.activity.catalog.reader import exceeds
from mindpane_store.activity.catalog.table import Entry, Rows, Table
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MEBIBYTE

# In a frozen program, `sys.executable` is the program itself and not Python.
_CAN_START_WORKERS = bool(sys.executable) and not hasattr(sys, "frozen")
_WORTH_WORKERS = 1000, 32 * MEBIBYTE  # In entries and in bytes.
_ROWS_IN_A_COMMIT, _SECONDS_IN_A_COMMIT = 20_000, 1.0


@cache
def standard_tables() -> list[type[Table]]:
    """Return the table of each module in `tables/`."""
    found = pkgutil.iter_modules(tables.__path__, f"{tables.__name__}.")
    modules = {import_module(module.name).__name__ for module in found}
    return [table for table in Table.__subclasses__() if table.__module__ in modules]


def update(
    workspace: Workspace,
    database: Database,
    entries: list[Entry],
    progress: Callable[[int, int], None] | None,
    seconds: float | None,
    stream: Callable[[Rows], None] | None,
) -> None:
    """Read the entries and save their rows. `stream` takes those of a streamed table."""
    waiting = {entry.key: len(entry.cursors) for entry in entries}
    unsaved: list[Rows] = []
    count, start = 0, (saved_at := monotonic())
    in_workers = _CAN_START_WORKERS and system.CORES > 1 and not seconds
    in_workers = in_workers and exceeds(entries, *_WORTH_WORKERS)
    with closing(_derive_all(workspace, entries, in_workers=in_workers)) as pieces:
        for piece in pieces:
            if stream and piece.table.is_streamed:
                stream(piece)
            else:
                unsaved.append(piece)
                count += len(piece.rows)
            if count > _ROWS_IN_A_COMMIT or monotonic() - saved_at > _SECONDS_IN_A_COMMIT:
                _save(database, unsaved)
                unsaved, count, saved_at = [], 0, monotonic()
            waiting[piece.key] -= piece.is_last
            if waiting[piece.key]:
                continue
            del waiting[piece.key]
            if progress:
                progress(len(entries) - len(waiting), len(entries))
            if seconds and monotonic() - start > seconds:
                break
    _save(database, unsaved)


def _derive_all(
    workspace: Workspace, entries: list[Entry], *, in_workers: bool
) -> Generator[Rows, None, None]:
    left = {entry.key: dict(entry.cursors) for entry in entries}
    if in_workers:
        from mindpane_store.activity.catalog.workers import derive_in_workers

        for piece in derive_in_workers(workspace, entries):
            if piece.is_last:
                del left[piece.key][piece.table]
            yield piece
    unread = (entry._replace(cursors=left[entry.key]) for entry in entries if left[entry.key])
    yield from derive(unread, workspace.erased)


def _save(database: Database, pieces: list[Rows]) -> None:
    with database.transaction() as connection:
        for piece in pieces:
            sql, *values = piece.cursor_update()
            # Another process may have found the entry gone meanwhile.
            if connection.execute(sql, values).rowcount:
                piece.table.save(connection, piece)
