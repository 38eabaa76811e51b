"""Each file as the user last reviewed it, under `.internal/seen/` at its own path."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.authors import APP, COMMAND_LINE
from mindpane_store.files.journal import Journal
from mindpane_store.files.merge import merge
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.encoding import KEEP_BYTES, decode_text, encode_text

_ENDING = ".seen"


class Seen(NamedTuple):
    """A file as last reviewed, at `version` of its history. `content` is None if removed."""

    version: int
    content: bytes | None
    time: float = 0

    def with_own_changes(self, journal: Journal) -> "Seen":
        """Count the user's own edits in mindpane as reviewed."""
        content, versions = self.content, journal.versions()
        for earlier, version in pairwise(versions):
            if version.number > self.version and version.author in (APP, COMMAND_LINE):
                before, after = journal.content(earlier.number), journal.content(version.number)
                if after is None or content in (before, after):
                    content = after
                else:
                    merged = merge(
                        *(decode_text(d or b"", KEEP_BYTES) for d in (before, content, after))
                    )
                    content = encode_text(merged.text(mine=False), content or after, exact=True)
        return Seen(versions[-1].number if versions else 0, content, self.time)


class SeenFiles:
    """Copies of the files as last reviewed. Each starts with a line that holds its version."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._data = workspace, workspace.data_folder
        self._root = str(self._data.internal / "seen")

    def sight(self, paths: Iterable[str]) -> None:
        """Record files that are seen for the first time as their own baseline."""
        for path in (Path(name) for name in paths if not self.has(name)):
            with suppress(StoreError), self._data.lock():  # A read-only folder still lists them.
                versions = self._workspace.folder_for(path).journal(path).versions()
                content = disk.read_bytes(path)
                if not self.has(str(path)):
                    self.put(str(path), Seen(versions[-1].number if versions else 0, content))

    def has(self, path: str) -> bool:
        return os.access(self._root + path + _ENDING, os.F_OK)

    def paths(self) -> Iterator[str]:
        for folder, _, names in os.walk(self._root):
            inside = folder[len(self._root) :]
            yield from (f"{inside}/{n[: -len(_ENDING)]}" for n in names if n.endswith(_ENDING))

    def get(self, path: str) -> Seen | None:
        copy = Path(self._root + path + _ENDING)
        number, _, content = (disk.read_bytes(copy) or b"").partition(b"\n")
        written = disk.signature(copy)
        return (
            Seen(int(number), content, written[0] / 1e9) if number.isdigit() and written else None
        )

    def put(self, path: str, seen: Seen) -> None:
        copy = Path(self._root + path + _ENDING)
        with self._data.lock(), explained("write", copy):
            if seen.content is None:
                copy.unlink(missing_ok=True)
            else:
                content = self._workspace.folder_for(Path(path)).kept(seen.content) or b""
                disk.replace_file(copy, b"%d\n%b" % (seen.version, content))
