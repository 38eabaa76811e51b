"""How files, versions and undo are worded, on the command line and in the app alike."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mindpane.presentation.formatting import short_path
from mindpane.presentation.instructions import place
from mindpane_store import Store, StoreError

if TYPE_CHECKING:
    from mindpane_store.files.history.undo import Undone
    from mindpane_store.files.journal import Version


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def state_name(store: Store, path: Path) -> str:
    """Name a file by its path within the project or the data folder."""
    if path.is_relative_to(store.project_folder.root):
        return path.relative_to(store.project_dir).as_posix()
    return (
        store.data_folder.relative(path)
        if path.is_relative_to(store.data_dir)
        else place(path, store.project_dir)
    )


def session_titles(store: Store, session_ids: Collection[str]) -> dict[str, str]:
    """Read the titles of those sessions that still exist, by id."""
    if not session_ids:
        return {}
    rows = store.catalog.ask(lambda listing: {name: listing.find(name) for name in session_ids})
    return {name: row.title for name, row in rows.items() if row}


def state_names(store: Store, paths: Collection[Path]) -> dict[Path, str]:
    """Name files as `state_name` does, but a session's by its title. It reads files."""
    ids = {path: path.stem for path in paths if path.is_relative_to(store.data_dir / "sessions")}
    titles = session_titles(store, ids.values())
    named = {path: f"“{titles[name]}”" for path, name in ids.items() if titles.get(name)}
    return {path: named.get(path) or state_name(store, path) for path in paths}


def version_note(version: Version) -> str:
    return version.note or ("deleted" if version.size is None else "")


def undone_text(undone: Undone, file: str) -> str:
    what = f"“{undone.note}”" if undone.note else "the change"
    file = short_path(undone.path) if file == str(undone.path) else file
    files = ", ".join([file, *map(short_path, undone.others)])
    return f"Took back {what} in {files} ({undone.author}, {local_time(undone.time)})."


def undone_by_title(store: Store, undone: Undone) -> str:
    """Describe an undo as `undone_text` does, naming a session by its title."""
    return undone_text(*_by_title(store, undone))


def undo_question(store: Store) -> str:
    """Ask whether to take back the last change, or return "" if there is none."""
    if not (last := store.history.last_change()):
        return ""
    last, file = _by_title(store, last)
    what = f"“{last.note.replace(f'{Path.home()}/', '~/')}”" if last.note else "the last change"
    return f"Take back {what}?" if last.others and last.note else f"Take back {what} in {file}?"


def _by_title(store: Store, undone: Undone) -> tuple[Undone, str]:
    file, (verb, _, subject) = state_name(store, undone.path), undone.note.partition(" ")
    with suppress(StoreError):
        if undone.path == store.pins.path:
            undone = undone._replace(note=f"{verb} {store.sessions.get(subject).title}")
        elif (session := store.sessions.get(undone.path.stem)).path == undone.path:
            file = f"the session “{session.title}”"
    return undone, file
