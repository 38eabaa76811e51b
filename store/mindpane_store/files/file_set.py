"""Files of one kind in some directories, and which of them have changed."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files.fingerprints import (
    Changes,
    Directories,
    Fingerprints,
    by_path,
    compare_files,
    fingerprints,
    names_in,
)
from mindpane_store.files.names import with_endings

Facts = Mapping[str, dict[str, Any]]


class FileSet:
    """Files of one kind. `side_files` names other files whose change may alter `facts`."""

    endings: tuple[str, ...] = ()
    side_files: tuple[str, ...] = ()
    last_listed: dict[str, list[str]] | None = None  # If the last `changes` listed every member.

    def __init__(self, folder: Path, warn: Callable[[StoreError], None]) -> None:
        self.folder, self.warn = folder, warn
        self._directories: dict[str, None] = {}

    def directories(self) -> Iterable[str]:
        return [str(self.folder)]

    def members(self, directory: str, names: list[str]) -> list[str]:
        """Choose which of these names belong to the set. All forms of a file are among them."""
        return names

    def facts(self, directory: str, names: list[str]) -> Facts:
        """Return what other files say about each name. A file with `problems` must not be read."""
        return {}

    def discover(self) -> Iterable[str]:
        self._directories = dict.fromkeys(self.directories())
        return self._directories

    def names_in(self, directory: str) -> list[str]:
        try:
            return names_in(directory)
        except StoreError as problem:
            self.warn(problem)
            return []

    def listed(self) -> dict[str, list[str]]:
        """Return the members' names, by directory."""
        return {d: self._among(d, self.names_in(d)) for d in self.discover()}

    def facts_of(self, path: str) -> dict[str, Any]:
        directory, name = os.path.split(path)
        return self.facts(directory, [name]).get(name, {})

    def changes(self, since: Fingerprints, paths: Collection[str] | None = None) -> Changes:
        """Return the files changed since a scan, looking only at `paths` if they are given."""
        self.last_listed = None
        if paths is None or (found := self._rescan(paths)) is None:
            self.last_listed = self.listed()
            return compare_files(since, self._all_fingerprints(self.last_listed))
        return {path: mark for path, mark in found.items() if since.get(path) != mark}

    def scan(self) -> dict[str, int]:
        return by_path(self._all_fingerprints(self.listed()))

    def _all_fingerprints(self, listed: dict[str, list[str]]) -> Directories:
        return {d: self._fingerprints(d, names) for d, names in listed.items()}

    def _rescan(self, paths: Collection[str]) -> dict[str, int | None] | None:
        """Fingerprint these paths, with None for a non-member. Return None to ask for a scan."""
        found: dict[str, int | None] = {}
        for path in paths:
            directory, name = os.path.split(path)
            if name in self.side_files:
                return None
            ending = next((e for e in self.endings if name.lower().endswith(e)), None)
            if ending and path.startswith(f"{self.folder}/"):
                forms = {name, *(name[: -len(ending)] + other for other in self.endings)}
                found |= dict.fromkeys(f"{directory}/{form}" for form in forms)
                if directory not in self._directories and os.path.exists(path):
                    self.discover()  # Some agents make a directory for each session.
                if directory in self._directories:
                    present = [form for form in forms if os.path.exists(f"{directory}/{form}")]
                    marks = self._fingerprints(directory, self._among(directory, present))
                    found |= by_path({directory: marks})
        return found

    def _among(self, directory: str, names: list[str]) -> list[str]:
        names = with_endings(names, self.endings)
        return names and self.members(directory, names)

    def _fingerprints(self, directory: str, names: list[str]) -> dict[str, int]:
        return fingerprints(directory, names, self.facts(directory, names)) if names else {}
