"""Offer other agents' instruction files to search as notes."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from mindpane_store.activity.catalog.database import Database
from mindpane_store.files.fingerprints import Changes, Fingerprints, by_path, compare, fingerprints
from mindpane_store.files.folder import Folder
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.memory.note_files import Note, NoteFiles


class NoteList:
    """The saved list of each project's instruction files, with the source of each."""

    def __init__(self, database: Database) -> None:
        self.path = database.directory / "instructions" / "searched.json"

    def projects(self) -> list[str]:
        return list(self._read()["projects"])

    def files(self) -> dict[str, tuple[str, str]]:
        """Return each file's source and project."""
        listed = sorted(self._read()["projects"].items(), reverse=True)
        return {
            path: (kind, project if os.path.isabs(project) else "")
            for project, files in listed
            for path, kind in files.items()
        }

    def with_projects(self, projects: dict[str, dict[str, str]]) -> dict[str, Any] | None:
        """Return the list with these projects, if it changes. Kinds stay, so their rows can go."""
        old = self._read()
        kinds = {*old["kinds"], *(kind for files in projects.values() for kind in files.values())}
        new = {"kinds": sorted(kinds), "projects": old["projects"] | projects}
        return new if new != old else None

    def by_source(self, workspace: Workspace) -> "dict[str, AgentNotes]":
        kinds = self._read()["kinds"]
        files = self.files() if kinds else {}
        return {
            k: AgentNotes(workspace.foreign, {f: p for f, (of, p) in files.items() if of == k})
            for k in kinds
        }

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError, KeyError):
            found = json.loads(self.path.read_bytes())
            return {"kinds": list(found["kinds"]), "projects": dict(found["projects"])}
        return {"kinds": [], "projects": {}}


class AgentNotes(NoteFiles):
    """One agent's instruction files. A note's id is its real path; a link is left out."""

    def __init__(self, folder: Folder, projects: dict[str, str]) -> None:
        super().__init__(folder, "")
        self._projects = projects

    def changes(self, since: Fingerprints, paths: Collection[str] | None = None) -> Changes:
        found: dict[str, int] = {}
        for path, project in self._projects.items():
            directory, name = os.path.split(path)
            found |= by_path({directory: fingerprints(directory, [name], {name: project})})
        return compare(since, found)

    def read(self, path: str) -> Note:
        name, project = os.path.basename(path), self._projects.get(path, "")
        if os.path.realpath(path) != path:
            return Note(path, name, project, "", [])
        note = super().read(path)
        title = name if note.title == name[:-3] else f"{name}: {note.title}"
        return note._replace(id=path, title=title, project=project)
