"""The hooks, plugins and skills' files that are new or changed since the user last looked.

They may hold keys. So we keep a digest and a masked line of each, and no copy of the file, as we
do of a `SKILL.md`.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.extensions.skill_files import describe_files
from mindpane_store.steering.extensions.table import Cell
from mindpane_store.steering.instructions.credit import Credit

Seen = dict[str, dict[str, dict[str, str]]]  # By project or "user", then file, then digest.


class Arrival(NamedTuple):
    """`cells` has one for each agent that reads it. The lines that are `new`, and those from the
    same place that it `replaces`, are held by their digests.
    """

    cells: list[Cell]
    new: dict[str, str]
    replaces: dict[str, str]

    @property
    def cell(self) -> Cell:
        return self.cells[0]

    @property
    def id(self) -> str:
        return f"{checksum(_file_of(self.cell) + self.cell.path + ''.join(self.new)):08x}"

    @property
    def diff(self) -> str:
        signed = ("-", self.replaces), ("+", self.new)
        return "".join(f"{sign}{line}\n" for sign, lines in signed for line in lines.values())

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "path": self.cell.path, "line": 1, **Credit().as_json()}
        return about | {"deleted": False, "diff": self.diff, "kind": self.cell.kind}


class Arrivals:
    def __init__(self, workspace: Workspace, project: str, cells: Callable[[], list[Cell]]) -> None:
        self._data, self._project, self._cells = workspace.data_folder, project, cells
        self._path = workspace.data_folder.internal / "seen-extensions.json"

    def list(self) -> list[Arrival]:
        """Return what awaits review. The first look at a project takes all as it is."""
        every, seen = _all_as_new(self._cells()), self._read()
        if unseen := {"user", self._project} - {*seen}:
            with suppress(StoreError):  # A read-only folder still lists them.
                self.keep(*(one for one in every if self._group(one.cell) in unseen))
            every = [one for one in every if self._group(one.cell) not in unseen]
        present, found = {digest for one in every for digest in one.new}, []
        for one in every:
            known = seen[self._group(one.cell)].get(_file_of(one.cell), {})
            if new := {digest: line for digest, line in one.new.items() if digest not in known}:
                gone = {digest: line for digest, line in known.items() if digest not in present}
                found.append(Arrival(one.cells, new, gone))
        return found

    def look(self) -> None:
        """Take the first look at this project, so that what comes later counts as new."""
        if self._project not in self._read():
            self.list()

    def keep(self, *arrivals: Arrival) -> None:
        with self._data.lock():
            seen: Seen = {"user": {}, self._project: {}} | self._read()
            for (cell, *_), new, replaces in arrivals:
                known = seen[self._group(cell)].setdefault(_file_of(cell), {})
                for digest in replaces:
                    known.pop(digest, None)
                known |= new
            disk.replace_file(self._path, json.dumps(seen, indent=1).encode())

    def _group(self, cell: Cell) -> str:
        return self._project if cell.scope == "project" else "user"

    def _read(self) -> Seen:
        with suppress(ValueError, TypeError, AttributeError):
            groups = json.loads(disk.read_bytes(self._path) or b"{}").items()
            return {name: {k: dict(v) for k, v in files.items()} for name, files in groups}
        return {}


def _all_as_new(cells: list[Cell]) -> list[Arrival]:
    """A skill is reviewed once for all agents that read it, or else with its plugin."""
    found: dict[tuple[str, str], Arrival] = {}
    for cell in cells:
        if cell.kind in ("hook", "plugin") and cell.agent != OWN_SOURCE and not cell.is_ours:
            name = cell.name if cell.kind == "plugin" else cell.identity
            arrival = found.setdefault((cell.agent, name), Arrival([cell], {}, {}))
            arrival.new[cell.digest] = _line(cell)
    for cell in (cell for cell in cells if cell.kind == "skill" and cell.scope != "built-in"):
        if plugin := found.get((cell.agent, cell.plugin)):
            plugin.new.update(describe_files(cell))
        elif ("", cell.identity) in found:
            found["", cell.identity].cells.append(cell)
        else:
            found["", cell.identity] = Arrival([cell], describe_files(cell), {})
    return [one for one in found.values() if one.new]


def _file_of(cell: Cell) -> str:
    """Name where it comes from. A plugin's path changes with each of its versions."""
    if cell.kind == "skill":  # So a copy for another agent brings nothing new.
        return f"skill {Path(cell.path).parent.name}"
    source = cell.name if cell.kind == "plugin" else cell.plugin or Path(cell.path)
    return f"{cell.agent} {cell.kind} {source} {cell.event}"


def _line(cell: Cell) -> str:
    what = (
        f"{cell.event} runs {cell.command}" if cell.command else f"{cell.name}: {cell.description}"
    )
    return f"{cell.kind} of {cell.agent}: {what}" + (f" ({cell.origin})" if cell.origin else "")
