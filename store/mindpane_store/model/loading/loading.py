"""Read and list the files that an agent's rules name, for a start in one folder."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files.approvals import Approvals
from mindpane_store.limits import MAX_IMPORTS
from mindpane_store.model.identity import Identity
from mindpane_store.model.loading.entry import PROJECT, USER, LoadedFile, Owner, State
from mindpane_store.model.loading.imports import Imports, looks_like_a_file
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import INSTRUCTIONS, FileRule, Rules
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.parsing.front_matter import front_matter

# A function that cuts a text at the agent's limit, and a description of that limit.
Limit = tuple[Callable[[str], str], str]
BELOW = "when the agent works in that folder"


class Loading:
    """The files that one agent loads when it starts in one folder.

    `nested` lists the instruction files that were found in the project's subfolders.
    """

    def __init__(
        self,
        agent: Identity,
        rules: Rules,
        folder: Path,
        project: Path,
        probe: Probe,
        approvals: Approvals,
        nested: Sequence[Path] = (),
        scopes: Collection[str] = (USER, PROJECT),
    ) -> None:
        self.rules, self.folder, self.project, self.probe = rules, folder, project, probe
        self._approvals, self._nested, self._scopes = approvals, nested, scopes
        self.agent, self.home = agent, probe.home_of(agent)
        self.entries: list[LoadedFile] = []
        self.starts: set[Path] = set()  # Folders below, in which a start would load other files.
        self._given: set[str] = set()
        self._imported = 0
        self.user, self.private = Owner(USER), Owner(PROJECT)
        self.shared = self.user if project == probe.home else Owner(PROJECT, project)
        if rules.load:
            rules.load(self)
        for place in rules.places:
            self._place(place)

    @property
    def files(self) -> list[LoadedFile]:
        """The files that the agent is given, in order."""
        return [entry for entry in self.entries if entry.state is State.LOADED]

    @property
    def skipped(self) -> list[LoadedFile]:
        """The files that the agent meets and is not given, even through an import."""
        given = {file.path for file in self.files}
        return list({e.path: e for e in self.entries if e.path not in given}.values())

    def why_here(self, folder: Path) -> str:
        """Say why a file of `folder` is loaded, for an agent that looks upwards from its start."""
        return "in this folder" if folder == self.folder else "in a folder above"

    def owner_of(self, folder: Path) -> Owner:
        if folder.is_relative_to(self.project):
            return self.shared
        return self.user if folder == self.probe.home else Owner(PROJECT, folder)

    def root(self, markers: Iterable[str] = (".git",), start: Path | None = None) -> Path | None:
        """Return the nearest folder, going up, that holds one of the markers."""
        above = (start or self.folder, *(start or self.folder).parents)
        return next((f for f in above if any(self.probe.exists(f / m) for m in markers)), None)

    def main_checkout(self) -> Path | None:
        return self.probe.main_checkout(self.folder)

    def down_from(self, top: Path | None = None) -> list[Path]:
        """Return the folders from `top`, or the disk's root, down to the starting folder."""
        folders = (*reversed(self.folder.parents), self.folder)
        return [folder for folder in folders if top is None or folder.is_relative_to(top)]

    def add(
        self,
        path: Path,
        owner: Owner,
        why: str,
        role: str = INSTRUCTIONS,
        *,
        when: Callable[[dict[str, Any]], str] | None = None,
        shape: Callable[[str], str] = str,
        limit: Limit | None = None,
        imports: Imports | None = None,
        again: bool = False,
    ) -> None:
        """Load a file, if it is there. `again` is for an agent that does not see through links."""
        if owner.scope in self._scopes and self.probe.is_file(path):
            entry = self._read(LoadedFile(path, State.LOADED, why, role, owner))
            if entry.state is State.LOADED and when and (reason := when(_fields(entry.text))):
                entry = entry._replace(state=State.ON_DEMAND, why=f"only on demand: {reason}")
            self._take(entry, shape, limit, imports, again, (path,))

    def skip(
        self, path: Path, owner: Owner, state: State, why: str, role: str = INSTRUCTIONS
    ) -> None:
        if owner.scope in self._scopes and self.probe.is_file(path):
            entry = self._read(LoadedFile(path, state, why, role, owner))
            self.entries.append(entry)

    def read(self, path: Path, owner: Owner) -> LoadedFile:
        """Read a file without listing it, unless it leads out of its owner's folder untrusted."""
        return self._read(LoadedFile(path, State.LOADED, "", INSTRUCTIONS, owner))

    def first(self, paths: Iterable[Path], owner: Owner) -> Path | None:
        """Return the first of these files that exists, and record the others as shadowed."""
        found = [path for path in paths if self.probe.is_file(path)]
        for path in found[1:]:
            self.skip(path, owner, State.SHADOWED, f"shadowed by {found[0].name}")
        return next(iter(found), None)

    def below(self, names: Collection[str], why: str = BELOW) -> None:
        """Record the files of these names in subfolders as loaded on demand."""
        for path in self._nested:
            folder = path.parent
            if path.name in names and folder != self.folder and folder.is_relative_to(self.folder):
                self.starts.add(folder)
                self.skip(path, self.shared, State.ON_DEMAND, f"only on demand: {why}")

    def _place(self, place: FileRule) -> None:
        winner = ""
        for pattern in place.pattern.split("|"):
            start, rest = pattern[:2], pattern[2:]
            base = {"~/": self.probe.home, "$/": self.home}.get(start)
            owner = self.user if base else self.shared
            if owner.scope not in self._scopes:
                continue
            size = place.limit
            limit = (lambda text, size=size: text[:size], f"{size:,} characters") if size else None
            why = "yours, for every project" if base else "the project's"
            paths = self.probe.glob(base, rest) if base else self.probe.glob(self.project, pattern)
            for path in paths:
                if winner:
                    self.skip(path, owner, State.SHADOWED, f"shadowed by {winner}", place.role)
                else:
                    self.add(path, owner, why, place.role, when=place.when, limit=limit)
            winner = winner or (pattern.removeprefix("$/") if paths else "")
        if place.is_nested:
            for folder in self.down_from(self.project)[1:]:
                self.add(folder / place.pattern, self.shared, "on the way to this folder")
            self.below([place.pattern])

    def _read(self, entry: LoadedFile) -> LoadedFile:
        if entry.owner.boundary:
            trust = self._approvals.needed(entry.owner.boundary, entry.path)
            if trust or os.path.realpath(entry.path) != str(entry.path) or entry.importer:
                self.probe.depend_on(self._approvals.path)
            if trust:
                why = f"leads to {trust.target}, outside the project's own content"
                return entry._replace(state=State.UNTRUSTED, why=why, trust=trust)
        try:
            return entry._replace(text=decode_text(self.probe.read(entry.path)))
        except StoreError as problem:
            return entry._replace(state=State.UNREADABLE, why=problem.cause)

    def _take(
        self,
        entry: LoadedFile,
        shape: Callable[[str], str],
        limit: Limit | None,
        imports: Imports | None,
        again: bool,
        inside: tuple[Path, ...],
    ) -> None:
        whole, real = entry.text, os.path.realpath(entry.path)
        if entry.state is State.LOADED:
            if real in self._given and not again:
                if all(other.path != entry.path for other in self.entries):
                    why = f"the same file as {real}, which is loaded"
                    self.entries.append(entry._replace(state=State.SAME, why=why))
                return
            self._given.add(real)
            entry = _cut(entry._replace(text=shape(whole)), limit, whole)
        self.entries.append(entry)
        if imports and entry.state in (State.LOADED, State.ON_DEMAND, State.EMPTY):
            for line, name in imports.find(whole):
                if found := self._import(entry, line, name, imports, inside):
                    self._take(found, shape, None, imports, imports.repeats, (*inside, found.path))

    def _import(
        self, importer: LoadedFile, line: int, name: str, imports: Imports, inside: tuple[Path, ...]
    ) -> LoadedFile | None:
        start = importer.path.resolve() if imports.sees_links else importer.path
        path, by = self.probe.path(name, start.parent), f"{importer.path.name}:{line}"
        state = State.ON_DEMAND if importer.state is State.ON_DEMAND else State.LOADED
        why = f"imported by {by}" + (
            ", which is only on demand" if state is State.ON_DEMAND else ""
        )
        entry = LoadedFile(path, state, why, INSTRUCTIONS, importer.owner, len(inside))
        entry = entry._replace(importer=(importer.path, line))
        self._imported += 1
        if self._imported > MAX_IMPORTS:
            why = f"imported by {by}, past the {MAX_IMPORTS:,} imports that mindpane follows"
            is_first = self._imported == MAX_IMPORTS + 1
            return entry._replace(state=State.UNREADABLE, why=why) if is_first else None
        if not self.probe.is_file(path):
            why = f"a broken import: {by} names @{name}, and there is no such file"
            is_meant = looks_like_a_file(name) and not self.probe.exists(path)
            return entry._replace(state=State.BROKEN, why=why) if is_meant else None
        if path in inside[imports.repeats_top :] or (
            not imports.repeats and os.path.realpath(path) in self._given
        ):
            return None
        if len(inside) > imports.depth:
            why = f"imported by {by}, past the limit of {imports.depth} imports within imports"
            return self._read(entry._replace(state=State.TOO_DEEP, why=why))
        if refusal := imports.refusal(path):
            entry = entry._replace(state=State.OFF, why=f"imported by {by}, but {refusal}")
        return self._read(entry)


def _fields(text: str) -> dict[str, Any]:
    with suppress(StoreError):
        return front_matter(text)
    return {}


def _cut(entry: LoadedFile, limit: Limit | None, whole: str) -> LoadedFile:
    if not entry.text.strip():
        return entry._replace(state=State.EMPTY, why="it has no text")
    if not limit or not (lost := entry.text[len(kept := limit[0](entry.text)) :].strip()):
        return entry
    line = whole.rstrip().count("\n") + 1 - lost.count("\n")
    entry = entry._replace(cut_at=max(1, line), limit=limit[1])
    if not kept:
        return entry._replace(state=State.OVER_LIMIT, why=f"past the limit of {limit[1]}")
    return entry._replace(text=kept)
