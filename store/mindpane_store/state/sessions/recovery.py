"""The ways in which a session that has left the list can come back."""

import os
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from mindpane_store.files.folder import Folder
from mindpane_store.files.journal import Journal
from mindpane_store.files.names import checked_name
from mindpane_store.files.trash import Trash, Trashed
from mindpane_store.state.sessions.own_source import read_own
from mindpane_store.state.sessions.places import Places

Restore = Callable[[], None]


def recoverable(places: Places, prefix: str) -> dict[str, Restore]:
    """Return a way to restore each matching session, by id: from the trash, archive or history."""
    checked_name(prefix, "a session id")
    directories = {place.directory for place in places.all}
    folders = dict.fromkeys(place.folder for place in places.all)
    ways: dict[str, Restore] = {}
    for folder in folders:
        for path, journal in _vanished(folder, directories):
            if not places.exact(path.stem):
                ways[path.stem] = partial(_from_history, folder, path, journal)
    for file in places.scan():
        if file.place.archived:
            live = file.place.directory.parent / file.name
            ways[file.id] = partial(file.place.folder.move, file.path, live)
    for entry in reversed(trashed(places)):
        ways[entry.path.stem] = partial(from_trash, places, entry)
    return {session_id: way for session_id, way in ways.items() if session_id.startswith(prefix)}


def trashed(places: Places) -> list[Trashed]:
    """Return the sessions in the trash, the last deleted first."""
    directories = {place.directory for place in places.all}
    folders = dict.fromkeys(place.folder for place in places.all)
    entries = (entry for folder in folders for entry in Trash(folder).entries())
    found = [entry for entry in entries if entry.path.parent in directories]
    return sorted(found, key=lambda entry: entry.deleted_at, reverse=True)


def from_trash(places: Places, entry: Trashed) -> None:
    folder = next(place.folder for place in places.all if place.directory == entry.path.parent)
    Trash(folder).restore(entry)


def _vanished(folder: Folder, directories: set[Path]) -> list[tuple[Path, Journal]]:
    """Return the sessions that another program deleted, and of which history holds a copy."""
    journals = [Journal(log) for log in (folder.internal / "history").glob("*.log")]
    kept = [(folder.root / j.name, j) for j in journals if any(v.size for v in j.versions())]
    return [(p, j) for p, j in kept if p.parent in directories and not os.path.lexists(p)]


def _from_history(folder: Folder, path: Path, journal: Journal) -> None:
    newest = next(version for version in reversed(journal.versions()) if version.size)
    content = journal.content(newest.number)
    folder.update(path, lambda current: current or content, note="restore")


def preview_trashed(entry: Trashed) -> str:
    """Return the first messages of a deleted session, as text."""
    messages = islice(read_own(entry.kept_at, entry.path.name).messages, 50)
    return "\n\n".join(f"{m.role}: {m.content[:20_000]}" for m in messages)
