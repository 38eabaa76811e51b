"""The projects that a data folder has been used with, so that background work can find them."""

import json
import os
from pathlib import Path

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.moves import present_path
from mindpane_store.text.parsing.json_parse import loads


class KnownProjects:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._path = folder, folder.internal / "projects.json"

    def add(self, project: Path) -> None:
        """Add a project to the list. A failure is only a warning, as no work depends on it."""

        def with_project(data: bytes | None) -> bytes:
            return json.dumps(sorted({*_names(data), str(project)}), indent=2).encode() + b"\n"

        with self._folder.warn_on_failure():
            if str(project) not in _names(disk.read_bytes(self._path)):
                self._folder.update(self._path, with_project)

    def list(self) -> list[Path]:
        """Return the listed projects that exist now. One on an unplugged disk stays in the file."""
        names = dict.fromkeys(map(present_path, _names(disk.read_bytes(self._path))))
        return [Path(name) for name in names if os.path.isdir(name)]


def _names(data: bytes | None) -> list[str]:
    try:
        names = loads(data or b"[]")
    except StoreError:
        return []  # The list fills again as projects are opened.
    listed = names if isinstance(names, list) else []
    return [name for name in listed if isinstance(name, str) and os.path.isabs(name)]
