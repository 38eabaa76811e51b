"""The paths that an instruction file names and that are not there."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from mindpane_store.model.loading.imports import spans
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.walk import patterns, walk

_LINKED = re.compile(r"[\w./ -]*\w\.\w+")
# A file in a folder, or a folder in a folder. A dot within the first step makes it a host's name.
_QUOTED = re.compile(r"\.{0,2}[\w-]*/(?:[\w.-]+/)*(?:[\w.-]*\w\.[a-z]\w{0,4}|[\w.-]+/)")
# Words that say that a path in the same paragraph is made later, is elsewhere, or is made up.
_NOT_A_CLAIM = re.compile(
    r"(?i)\b(e\.g|example|such as|generat|creat|output|writ(es|ten)|upstream|repo(sitory)?\b"
    r"|(lower|kebab|snake).?case|\w*name_?here"
    r"|remov|delet|no longer|if (it )?(exists|present)|(foo|bar|path/to|your|my)[-_./])"
)
_STARTS_BLOCK = re.compile(r"\s*($|[-*+#|]|\d+\.\s)")


def _paragraph_up_to(lines: list[str], line: int) -> str:
    """Return the paragraph's text up to a line. A list item or a table row is a paragraph."""
    start = next((n for n in range(line - 1, 0, -1) if _STARTS_BLOCK.match(lines[n])), 0)
    return " ".join(lines[start:line])


class ProjectPaths:
    def __init__(self, project: Path, probe: Probe) -> None:
        self._project, self._probe = project, probe

    def missing(self, text: str, folder: Path) -> Iterator[tuple[int, str]]:
        """Find the paths in links and backticks that exist under no folder of the project."""
        lines = text.split("\n")
        for line, token in spans(text):
            is_link = token.type == "link_open"
            name = unquote(str(token.attrs["href"]).split("#")[0]) if is_link else token.content
            is_quoted = token.type == "code_inline" and name[:1] != "/" and _QUOTED.fullmatch(name)
            if not (_LINKED.fullmatch(name) if is_link else is_quoted):
                continue
            places = [self._probe.path(name.lstrip("/"), base) for base in (folder, self._project)]
            if (
                places[0].is_relative_to(self._project)
                and not any(map(os.path.lexists, places))
                and not _NOT_A_CLAIM.search(_paragraph_up_to(lines, line))
                and not any(self._is_ignored(place, name.endswith("/")) for place in places)
                and not any(os.path.lexists(f"{start}/{name}") for start in self._folders)
            ):
                yield line, name

    @cached_property
    def _folders(self) -> list[str]:
        return list(walk(self._project).marks)

    def _is_ignored(self, path: Path, is_folder: bool) -> bool:
        """Return True if git ignores the path, which means that a build or the user makes it."""
        for folder in (f for f in path.parents if f.is_relative_to(self._project)):
            if lines := self._probe.text(folder / ".gitignore"):
                inside = str(path.relative_to(folder)) + ("/" if is_folder else "")
                if patterns(lines.split("\n")).match_file(inside):
                    return True
        return False
