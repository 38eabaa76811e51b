"""The hooks and plugins that are new or changed since the user last looked.

They live in settings files, which may hold keys. So we keep a digest and a masked line of each,
and no copy of the file, as we do of a skill.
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
from mindpane_store.steering.extensions.table import Cell
from mindpane_store.steering.instructions.credit import Credit

Seen = dict[str, dict[str, dict[str, str]]]  # By project or "user", then file, then digest.


class Arrival(NamedTuple):
    """`replaces` holds the lines of those in the same file that are gone, by their digests."""

    cell: Cell
    replaces: dict[str, str]

    @property
    def id(self) -> str:
        return f"{checksum(_file_of(self.cell) + self.cell.digest):08x}"

    @property
    def diff(self) -> str:
        return "".join([*(f"-{old}\n" for old in self.replaces.values()), f"+{_line(self.cell)}\n"])

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "path": self.cell.path, "line": 1, **Credit().as_json()}
        return about | {"deleted": False, "diff": self.diff, "kind": self.cell.kind}


class Arrivals:
    def __init__(self, workspace: Workspace, project: str, cells: Callable[[], list[Cell]]) -> None:
        self._data, self._project, self._cells = workspace.data_folder, project, cells
        self._path = workspace.data_folder.internal / "seen-extensions.json"

    def list(self) -> list[Arrival]:
        """Return what awaits review. The first look at a project takes all as it is."""
        cells = [
            cell
            for cell in self._cells()
            if cell.kind in ("hook", "plugin") and cell.agent != OWN_SOURCE and not cell.is_ours
        ]
        seen = self._read()
        if unseen := {"user", self._project} - {*seen}:
            first = [Arrival(cell, {}) for cell in cells if self._group(cell) in unseen]
            with suppress(StoreError):  # A read-only folder still lists them.
                self.keep(*first)
            cells = [cell for cell in cells if self._group(cell) not in unseen]
        present, found = {cell.digest for cell in cells}, []
        for cell in cells:
            known = seen[self._group(cell)].get(_file_of(cell), {})
            if cell.digest not in known:
                gone = {digest: line for digest, line in known.items() if digest not in present}
                found.append(Arrival(cell, gone))
        return found

    def look(self) -> None:
        """Take the first look at this project, so that what comes later counts as new."""
        if self._project not in self._read():
            self.list()

    def keep(self, *arrivals: Arrival) -> None:
        with self._data.lock():
            seen: Seen = {"user": {}, self._project: {}} | self._read()
            for cell, replaces in arrivals:
                known = seen[self._group(cell)].setdefault(_file_of(cell), {})
                for digest in replaces:
                    known.pop(digest, None)
                known[cell.digest] = _line(cell)
            disk.replace_file(self._path, json.dumps(seen, indent=1).encode())

    def _group(self, cell: Cell) -> str:
        return self._project if cell.scope == "project" else "user"

    def _read(self) -> Seen:
        with suppress(ValueError, TypeError, AttributeError):
            groups = json.loads(disk.read_bytes(self._path) or b"{}").items()
            return {name: {k: dict(v) for k, v in files.items()} for name, files in groups}
        return {}


def _file_of(cell: Cell) -> str:
    """Name where it comes from. A plugin's path changes with each of its versions."""
    source = cell.name if cell.kind == "plugin" else cell.plugin or Path(cell.path)
    return f"{cell.agent} {cell.kind} {source} {cell.event}"


def _line(cell: Cell) -> str:
    what = (
        f"{cell.event} runs {cell.command}" if cell.command else f"{cell.name}: {cell.description}"
    )
    return f"{cell.kind} of {cell.agent}: {what}" + (f" ({cell.origin})" if cell.origin else "")
