"""The versions of another agent's config, which we never copy.

Version 1 is the file as it is, less all of our changes. Each later one has one more of them.
"""

from pathlib import Path

from mindpane_store.errors import NotFoundError
from mindpane_store.files.journal import OUTSIDE, Version, identity
from mindpane_store.files.workspace import Workspace


class ConfigVersions:
    def __init__(self, workspace: Workspace, path: Path) -> None:
        self._workspace, self._path = workspace, path
        self._records = workspace.changes.log.touching(path)

    def list(self) -> list[Version]:
        """Return them oldest first. All have the size that the file has now."""
        if not self._records:
            return []
        size = identity(self._workspace.foreign.read(self._path))
        first = Version(1, self._records[-1].time, OUTSIDE, *size, "")
        records = enumerate(reversed(self._records), 2)
        return [first, *(Version(n, r.time, r.author, *size, r.title, r.id) for n, r in records)]

    def content(self, number: int, current: bytes | None) -> bytes | None:
        """Return `current` with our keys as they were at that version."""
        later = len(self._records) + 1 - number
        if number < 1 or later < 0:
            fix = "Run `mindpane history` on the file to see its versions."
            raise NotFoundError(f"{self._path} has no version {number}", fix)
        for patch in filter(None, (r.patch_of(self._path) for r in self._records[:later])):
            current = self._workspace.changes.taken_back(patch, current, force=True)
        return current
