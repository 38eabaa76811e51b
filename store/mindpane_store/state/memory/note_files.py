"""The notes and memory files that search covers, and the instructions that recall adds."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.file_set import FileSet
from mindpane_store.files.folder import Folder
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.encoding import decode_text

# Comments hold a fact's provenance, which is not part of what the note says.
_COMMENT = r" ?<!--[^\n]{0,2000}?-->"


class Note(NamedTuple):
    """A Markdown note. Its `id` is its path within its folder."""

    id: str
    title: str
    project: str
    text: str
    problems: list[str]


class NoteFiles(FileSet):
    """The Markdown files of one directory. At the top of a project, only `memory.md` counts."""

    endings = (".md",)
    side_files = ("approvals.json",)

    def __init__(self, folder: Folder, within: str, project: str = "") -> None:
        super().__init__(folder.root / within, folder.warn)
        self._owner, self._within, self._project = folder, within, project

    @classmethod
    def of(cls, workspace: Workspace) -> Collection[NoteFiles]:
        data, project = workspace.data_folder, workspace.project_folder
        ours = [cls(data, within) for within in ("memory/daily/", "memory/topics/")]
        here = str(workspace.project_dir)
        ours += (cls(project, within, here) for within in ("memory/", ""))
        return [*ours, InstructionFiles(data, ""), InstructionFiles(project, "", here)]

    def members(self, directory: str, names: list[str]) -> list[str]:
        wanted = [name for name in names if self._within or name.lower() == self._at_top]
        return [name for name in wanted if not self._owner.refusal(Path(directory, name))]

    @property
    def _at_top(self) -> str:
        return "memory.md"

    def read(self, path: str) -> Note:
        text, problems, name = "", [], os.path.basename(path)
        try:
            text = re.sub(_COMMENT, "", decode_text(self._owner.read(Path(path)) or b""))
        except StoreError as problem:
            problems.append(str(problem))
        heading = re.match(r"\s*# +(.+)", text)
        title = heading[1].strip() if heading else name[:-3]
        return Note(self._within + name, title, self._project, text, problems)


class InstructionFiles(NoteFiles):
    """The standing instructions and the personality. Only the user's own recall covers them."""

    @property
    def _at_top(self) -> str:
        return "system-context.md" if self._project else "soul.md"
