"""Where session files are, and which one an id names. A session's id is its file's name."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.names import checked_name, user_files

ENDINGS = (".json", ".jsonl")


class SessionFolder(NamedTuple):
    folder: Folder
    directory: Path
    archived: bool = False
    project: str = ""


class SessionFile(NamedTuple):
    id: str
    name: str
    place: SessionFolder

    @property
    def path(self) -> Path:
        return self.place.directory / self.name

    @property
    def is_log(self) -> bool:
        return self.name.lower().endswith(".jsonl")


class Places:
    def __init__(self, data: Folder, project: Folder) -> None:
        self.own = SessionFolder(data, data.root / "sessions")
        self.polpo = SessionFolder(
            project, project.root / "sessions", project=str(project.root.parent)
        )
        live = (self.own,) if self.polpo.directory == self.own.directory else (self.own, self.polpo)
        archives = (p._replace(directory=p.directory / "archive", archived=True) for p in live)
        self.all = (*live, *archives)

    def scan(self) -> Iterator[SessionFile]:
        """Yield every session file. Where several share a name, the later ones get `~2`, `~3`."""
        taken: set[str] = set()
        for place in self.all:
            try:
                place.folder.guard(place.directory)
                names = sorted(entry.name for entry in user_files(place.directory, ENDINGS))
            except StoreError as problem:
                place.folder.warn(problem)
                continue
            for name in names:
                yield SessionFile(claim_id(name.rpartition(".")[0], taken), name, place)

    def exact(self, session_id: str) -> SessionFile | None:
        checked_name(session_id, "a session id")
        for place in self.all:
            for ending in (*ENDINGS, ".JSON", ".JSONL"):
                if os.path.isfile(place.directory / (session_id + ending)):
                    return SessionFile(session_id, session_id + ending, place)
        if "~" in session_id:
            return next((file for file in self.scan() if file.id == session_id), None)
        return None


def claim_id(wanted: str, taken: set[str]) -> str:
    session_id, copy = wanted, 1
    while session_id in taken:
        session_id = f"{wanted}~{(copy := copy + 1)}"
    taken.add(session_id)
    return session_id
