"""The list of files, kept in the cache with all that it depends on, so checking it is quick."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindpane_store.activity.catalog.agent_notes import NoteList
from mindpane_store.activity.catalog.database import Database
from mindpane_store.errors import StoreError
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MAX_FOLDERS
from mindpane_store.model.loading.probe import Probe, still_hold
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.instructions.file import InstructionFile

# Keys used in place of a project's path: the user's own files, and memory of any project.
USERS, STRAY = "user", "stray"
_WATCHED = re.compile(r"[^.].*\.(md|mdc|toml)|\.\w+(rules|hints|\.md)|settings.*\.jsonc?")
Record = dict[str, Any]


class Inventory:
    def __init__(self, workspace: Workspace, database: Database) -> None:
        self._workspace, self._database = workspace, database
        self._folder = database.directory / "instructions"
        self._notes = NoteList(database)
        self._lock, self._listed_names = threading.Lock(), set[str]()
        self.on_change: Callable[[Path], object] = lambda path: None

    def files(self, projects: Iterable[str], *, deep: bool = True) -> list[InstructionFile]:
        """List the projects' instruction files. A file that two load is listed under the first.

        Without `deep`, a project's subfolders are assumed unchanged.
        """
        records = {name: self._record(name, deep) for name in dict.fromkeys(projects)}
        found = {name: [*map(InstructionFile._make, r["files"])] for name, r in records.items()}
        searched = {
            name: {f.target: f.source for f in files if f.trusted and f.source != OWN_SOURCE}
            for name, files in found.items()
        }
        with self._lock:
            if changed := self._notes.with_projects(searched):
                self._save(self._notes.path, changed)
                self.on_change(self._notes.path)
        unique: dict[str, InstructionFile] = {}
        for file in (file for files in found.values() for file in files):
            unique.setdefault(file.path, file)
        return list(unique.values())

    def surveyed(self) -> list[str]:
        return self._notes.projects()

    def nested(self, project: str) -> list[str]:
        return list(self._record(project, deep=True)["nested"])

    def remembered_projects(self) -> dict[str, str]:
        return dict(self._record(STRAY, deep=False)["projects"])

    def directories(self, project: str) -> set[str]:
        """Return the directories to watch for changes to instruction files."""
        marks = (path for name in (project, USERS) for path in self._record(name, False)["marks"])
        home, paths = os.path.realpath(Path.home()), [*self._notes.files()]
        self._listed_names = set(map(os.path.basename, paths))
        paths += (path for path in marks if path.startswith((f"{project}/", f"{home}/.")))
        self._listed_names |= {
            os.path.basename(p) for p in paths if p.endswith((".json", ".jsonc"))
        }
        found = {d for d in {*paths, *map(os.path.dirname, paths)} if os.path.isdir(d)}
        ours = tuple(f"{os.path.realpath(folder.root)}/" for folder in self._workspace.folders)
        return {d for d in found if not f"{d}/".startswith(ours) and not d.endswith("/.git")}

    def may_hold(self, name: str) -> bool:
        """Return True if a file of this name in a watched directory may affect the list."""
        return name in self._listed_names or bool(_WATCHED.fullmatch(name))

    def cached(self, name: str, work: Callable[[Probe], Record]) -> Record:
        """Return what `work` gives, which is run again only if something that it read changed."""
        record = _loaded(path := self._path_of(name))
        if record.get("name") != name or not _is_current(record):
            record = work(probe := Probe())
            record |= {"name": name, "marks": probe.marks, "variables": probe.variables}
            self._save(path, record)
        return record

    def _path_of(self, name: str) -> Path:
        return self._folder / f"{os.path.basename(name)[:40]}-{checksum(name):08x}.json"

    def _record(self, name: str, deep: bool) -> Record:
        path = self._path_of(name)
        record = _loaded(path)
        if record.get("name") != name:
            record = {}
        nested = record.get("nested", [])
        if os.path.isabs(name) and (deep or not record):
            nested = self._walked(name, path.with_suffix(".walk"))
        if record and nested == record["nested"] and _is_current(record):
            return record
        from mindpane_store.steering.instructions import (
            survey,  # Imported late, because it loads every agent's rules.
        )

        probe, projects = Probe(), {}
        if name == STRAY:
            files = survey.stray_memory(self._workspace, probe)
            projects = survey.projects_with_memory(probe)
        else:
            project = None if name == USERS else Path(name)
            files = survey.survey(self._workspace, project, nested, probe)
        record = {"name": name, "nested": nested, "files": files, "projects": projects}
        record |= {"marks": probe.marks, "variables": probe.variables}
        self._save(path, record)
        return record

    def _walked(self, project: str, path: Path) -> list[str]:
        found = _loaded(path)
        if project not in found.get("marks", ()) or not still_hold(found["marks"]):
            from mindpane_store.model.loading.walk import walk

            self._save(path, found := walk(Path(project))._asdict())
        if not found["is_whole"]:
            cause = f"only its first {MAX_FOLDERS:,} folders were searched for instructions"
            fix = "Name the folders that do not matter in .gitignore."
            self._workspace.warn(StoreError(cause, fix, Path(project)))
        return list(found["files"])

    def _save(self, path: Path, record: Record) -> None:
        """Write a cache record, without syncing. A failure is ignored."""
        with suppress(OSError, StoreError):
            self._database.value("SELECT 1")  # That makes the cache's folder, and clears old ones.
            self._folder.mkdir(exist_ok=True)
            temporary = path.with_name(f"{os.urandom(8).hex()}.tmp")
            temporary.write_text(json.dumps(record), "ascii")
            os.replace(temporary, path)


def _is_current(record: Record) -> bool:
    variables = record["variables"].items()
    return all(os.environ.get(k, "") == v for k, v in variables) and still_hold(record["marks"])


def _loaded(path: Path) -> Record:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
