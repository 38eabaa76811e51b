"""The paths that an instruction file names and that are not there."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from mindpane_store.activity.git import git
from mindpane_store.model.loading.imports import spans
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.walk import patterns, walk
from mindpane_store.steering.lint.problem import Remedy, lines_at

_LINKED = re.compile(r"[\w./ -]*\w\.\w+")
# A file in a folder, or a folder in a folder. A dot within the first step makes it a host's name.
_QUOTED = re.compile(r"\.{0,2}[\w-]*/(?:[\w.-]+/)*(?:[\w.-]*\w\.[a-z]\w{0,4}|[\w.-]+/)")
# Words that say that a path in the same paragraph is made later, is elsewhere, or is made up.
_NOT_A_CLAIM = re.compile(
    r"(?i)\b(e\.g|example|such as|generat|creat|output|writ(es|ten)|upstream|repo(sitory)?\b"
    r"|(lower|kebab|snake).?case|\w*name_?here"
    r"|remov|delet|no longer|if (it )?(exists|present)|(foo|bar|path/to|your|my)[-_./])"
)
_SOURCE_FOLDERS = "src", "lib", "app", "docs", "scripts", "test", "tests"
_HISTORY = 20  # Commits.
_STARTS_BLOCK = re.compile(r"\s*($|[-*+#|]|\d+\.\s)")


def is_claim(text: str, line: int) -> bool:
    """Return False if a line's paragraph, list item or table row is not about what exists here."""
    lines = text.split("\n")
    start = next((n for n in range(line - 1, 0, -1) if _STARTS_BLOCK.match(lines[n])), 0)
    return not _NOT_A_CLAIM.search(" ".join(lines[start:line]))


class ProjectPaths:
    def __init__(self, project: Path, probe: Probe) -> None:
        self._project, self._probe = project, probe

    def missing(self, text: str, folder: Path) -> Iterator[tuple[int, str]]:
        """Yield the links and the paths in backticks that lead nowhere from any folder."""
        for line, token in spans(text):
            is_link = token.type == "link_open"
            name = unquote(str(token.attrs["href"]).split("#")[0]) if is_link else token.content
            is_quoted = token.type == "code_inline" and name[:1] != "/" and _QUOTED.fullmatch(name)
            if not (_LINKED.fullmatch(name) if is_link else is_quoted):
                continue
            places = [self._probe.path(name.lstrip("/"), base) for base in (folder, self._project)]
            if (
                places[0].is_relative_to(self._project)
                and ".git" not in Path(name).parts
                and not any(map(os.path.lexists, places))
                and is_claim(text, line)
                and not any(self._is_ignored(place, name.endswith("/")) for place in places)
                and not any(os.path.lexists(f"{start}/{name}") for start in self.folders)
                and (is_link or self._belongs_here(name, places))
            ):
                yield line, name

    def remedy(self, path: Path, line: int, name: str) -> Remedy | None:
        """Return the edit that names the project's one file of the same name, if it has one."""
        base = os.path.basename(name)
        found = [
            f"{folder}/{base}" for folder in self.folders if os.path.isfile(f"{folder}/{base}")
        ]
        (old,) = lines_at(self._probe.text(path), line, line)
        if len(found) != 1 or name not in old:
            return None
        start = path.parent if f"]({name}" in old else self._project
        return Remedy(path, line, (old,), (old.replace(name, os.path.relpath(found[0], start)),))

    @cached_property
    def folders(self) -> list[str]:
        return [path for path in walk(self._project).marks if os.path.isdir(path)]

    def _belongs_here(self, name: str, places: list[Path]) -> bool:
        """Return False for what may be made at run time, or be another repository's path.

        The best sign is that git once had it. A project with little history has only its layout.
        """
        if self._has_history:
            inside = [str(place) for place in places if place.is_relative_to(self._project)]
            return bool(git(self._project, "log", "-1", "--format=%h", "--", *inside))
        is_file = not name.endswith("/")
        if any(place.parent.is_dir() for place in places):
            return is_file or not name.startswith(".")
        top = name.split("/")[0]
        has_top = any((place / top).is_dir() for place in map(Path, self.folders))
        return is_file and not top.startswith(".") and (has_top or top in _SOURCE_FOLDERS)

    @cached_property
    def _has_history(self) -> bool:
        count = git(self._project, "rev-list", "--count", f"--max-count={_HISTORY}", "HEAD")
        return count.strip() == str(_HISTORY)

    def _is_ignored(self, path: Path, is_folder: bool) -> bool:
        """Return True if git ignores the path, which means that a build or the user makes it."""
        for folder in (f for f in path.parents if f.is_relative_to(self._project)):
            if lines := self._probe.text(folder / ".gitignore"):
                inside = str(path.relative_to(folder)) + ("/" if is_folder else "")
                if patterns(lines.split("\n")).match_file(inside):
                    return True
        return False
