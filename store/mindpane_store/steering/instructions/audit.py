"""Questions about the instruction files: who wrote a line, and what changed."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from mindpane_store import system
from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.agents.registry import with_instructions
from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files.approvals import Trust
from mindpane_store.files.locations import absolute
from mindpane_store.files.names import existing_spelling, resolve_id
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.probe import Probe
from mindpane_store.steering.instructions.blame import Blame, BlamedFile, blame
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.steering.instructions.instructions import Instructions
from mindpane_store.steering.instructions.review import FileChange, Review
from mindpane_store.text.parsing.encoding import decode_text

_BINARY_SAMPLE = 8000


class Audit:
    def __init__(self, workspace: Workspace, instructions: Instructions, catalog: Catalog) -> None:
        self._workspace, self._instructions, self._catalog = workspace, instructions, catalog
        self.review = Review(workspace, self.blame)

    def adopt(self, path: Path) -> bool:
        """Record outside changes to an instruction file. Return False if it never was one."""
        real = system.real_path(path)
        self._workspace.folder_for(path).guard(path)
        if not self.review.seen.has(real):
            if not (files := [file for file in self._instructions.find(path) if file.trusted]):
                return False
            self.review.seen.sight(files)
        self.review.notice(Path(real))
        return True

    def locate(self, name: str) -> Path:
        """Find a file from the current folder, from the project, or by our name for it."""
        project, given = self._workspace.project_dir, absolute(name)
        for path in (given, absolute(project / name)):
            if path.is_file():
                return path
        for folder in reversed(self._workspace.folders):
            if (path := existing_spelling(folder.root, name)).is_file():
                return absolute(path)
        raise NotFoundError("there is no such file", "Give its path in the project.", given)

    def blame(self, path: Path) -> Blame:
        """Return who wrote each line of any text file."""
        folder, files = self._workspace.folder_for(path), self._instructions.find(path)
        text = decode_text(folder.read(path) or b"")
        if "\0" in text[:_BINARY_SAMPLE] and not files:
            raise InvalidValueError("is not a text file", "Name one that has lines.", path)
        names = {str(path), os.path.realpath(path), *(file.path for file in files)}
        readers = {kind for file in files for kind in file.agents}
        return blame(self._catalog, BlamedFile(path, text, names, readers), folder.journal(path))

    def changed(self, files: Iterable[InstructionFile]) -> list[Path]:
        """Return the paths of the files that await review, including deleted ones."""
        listed = {file.target: file for file in files if file.trusted}
        self.review.seen.sight(listed.values(), self._instructions.project)
        found = []
        for path in map(Path, [*listed, *self._deleted(listed)]):
            with self._workspace.warn_on_failure():
                found += [path] if self.review.notice(path) else []
        return found

    def changes(self) -> list[FileChange]:
        paths = self.changed(self._instructions.files(all_projects=True))
        return [change for path in paths for change in self.review.changes(path)]

    def change(self, prefix: str) -> FileChange:
        changes = {change.id: change for change in self.changes()}
        return changes[resolve_id(prefix, changes, "change", "memory changes")]

    def awaiting_trust(self) -> list[tuple[Path, Trust]]:
        """Return the project's files that have an untrusted link or import leading out of it."""
        starts = self._instructions.starts(self._instructions.project, Probe())
        entries = (entry for _, loading in starts for entry in loading.entries)
        found = {e.trust: e.importer[0] if e.importer else e.path for e in entries if e.trust}
        return [(path, trust) for trust, path in found.items()]

    def _deleted(self, listed: Collection[str]) -> list[str]:
        """Return the deleted files, except those of a missing project or of another machine."""
        gone = [p for p in self.review.seen.paths() if p not in listed and not os.path.lexists(p)]
        if not gone:
            return []
        probe, workspace = Probe(), self._workspace
        tops = [workspace.data_dir]
        for agent in with_instructions().values():
            at_home = (r.pattern for r in agent.rules.places if r.pattern.startswith("~/"))
            tops += [probe.home_of(agent), *(probe.path(p.split("*")[0]).parent for p in at_home)]
        tops += map(Path, filter(os.path.isabs, self._instructions.inventory.surveyed()))
        starts = tuple(f"{os.path.realpath(t)}/" for t in tops if t.is_dir() and t != probe.home)
        return [p for p in gone if p.startswith(starts) or os.path.dirname(p) == str(probe.home)]
