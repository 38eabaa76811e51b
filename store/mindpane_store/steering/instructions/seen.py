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
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.text.parsing.encoding import KEEP_BYTES, decode_text, encode_text

_ENDING, _NEW = ".seen", b" new"


class Seen(NamedTuple):
    """A file as last reviewed, at `version` of its history. `content` is None if removed."""

    version: int
    content: bytes | None
    time: float = 0
    is_new: bool = False  # No part of the file has been kept yet, so reverting all deletes it.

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
        return Seen(
            versions[-1].number if versions else 0, content, self.time, self.is_new and not content
        )


class SeenFiles:
    """Copies of the files as last reviewed. Each starts with a line that holds its version."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._data = workspace, workspace.data_folder
        self._root = str(self._data.internal / "seen")

    def sight(self, files: Iterable[InstructionFile], project: str | None = None) -> None:
        """Record the baseline of files that are seen for the first time.

        A file that was made since its project was first looked at has an empty baseline. `project`
        says that these are all the files of their projects, and of that one.
        """
        files = list(files)
        for file in (file for file in files if not self.has(file.target)):
            path, is_new = Path(file.target), self._is_new(file)
            with suppress(StoreError), self._data.lock():  # A read-only folder still lists them.
                versions = self._workspace.folder_for(path).journal(path).versions()
                seen = Seen(versions[-1].number if versions else 0, disk.read_bytes(path))
                if not self.has(file.target):
                    self.put(file.target, Seen(0, b"", is_new=True) if is_new else seen)
        for group in {project, None, *(file.project for file in files)} if project else ():
            if files and not os.path.exists(marker := self._first_look(group)):
                with suppress(StoreError), self._data.lock():
                    disk.replace_file(marker, b"")

    def _is_new(self, file: InstructionFile) -> bool:
        """Return False for an old file that is only now listed, as after a link is trusted."""
        looked = disk.signature(self._first_look(file.project))
        written = disk.signature(file.target)
        return bool(file.source != OWN_SOURCE and looked and written and written[1] >= looked[0])

    def _first_look(self, project: str | None) -> Path:
        """Return the empty file whose time says when a project, or the user's files, was listed."""
        return Path(f"{self._root}{project or ''}/.first-look")

    def has(self, path: str) -> bool:
        return os.access(self._root + path + _ENDING, os.F_OK)

    def paths(self) -> Iterator[str]:
        for folder, _, names in os.walk(self._root):
            inside = folder[len(self._root) :]
            yield from (f"{inside}/{n[: -len(_ENDING)]}" for n in names if n.endswith(_ENDING))

    def get(self, path: str) -> Seen | None:
        copy = Path(self._root + path + _ENDING)
        heading, _, content = (disk.read_bytes(copy) or b"").partition(b"\n")
        number, written = heading.removesuffix(_NEW), disk.signature(copy)
        if not (number.isdigit() and written):
            return None
        return Seen(int(number), content, written[0] / 1e9, number != heading)

    def put(self, path: str, seen: Seen) -> None:
        copy = Path(self._root + path + _ENDING)
        with self._data.lock(), explained("write", copy):
            if seen.content is None:
                copy.unlink(missing_ok=True)
            else:
                content = self._workspace.folder_for(Path(path)).kept(seen.content) or b""
                mark = _NEW if seen.is_new else b""
                disk.replace_file(copy, b"%d%b\n%b" % (seen.version, mark, content))
