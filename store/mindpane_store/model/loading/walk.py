"""Find the instruction files in the folders below a project's top."""

from __future__ import annotations

import os
import re
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mindpane_store.limits import MAX_DEPTH, MAX_FOLDERS
from mindpane_store.model.loading.probe import NEVER_ENTERED, Probe, mark_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_WANTED = re.compile(r"(?!README|CHANGELOG)[A-Z][A-Z_-]+(\.\w+)?\.md|\.\w+hints")


class Walk(NamedTuple):
    """The result of a search for instruction files. It is valid while `marks` still hold."""

    files: list[str]
    marks: dict[str, int]
    is_whole: bool


def walk(project: Path) -> Walk:
    """Find instruction files, nearest first, outside hidden, ignored, linked or nested repos."""
    probe, top = Probe(), str(project)
    if probe.home.is_relative_to(project):
        return Walk([], {}, True)
    files: list[str] = []
    outer = _ignored(probe, project / ".git/info/exclude", top)
    waiting, entered = deque([(top, 0, outer)]), 0
    while waiting and entered < MAX_FOLDERS:
        folder, depth, ignores = waiting.popleft()
        probe.marks[folder], entered = mark_of(folder), entered + 1
        names, folders = _listed(folder)
        if depth and ".git" in names:
            continue
        if ".gitignore" in names:
            ignores = [*_ignored(probe, Path(folder, ".gitignore"), folder), *ignores]
        files += (f"{folder}/{name}" for name in names if depth and _WANTED.fullmatch(name))
        for path in folders if depth < MAX_DEPTH else ():
            if not _is_ignored(f"{path}/", ignores):
                waiting.append((path, depth + 1, ignores))
    return Walk(sorted(files), probe.marks, not waiting)


def project_files(project: Path, most: int) -> list[str]:
    """List the paths that git would not ignore, nearest first. A folder's path ends in `/`."""
    probe, top, found = Probe(), str(project), list[str]()
    waiting = deque([(top, _ignored(probe, project / ".git/info/exclude", top))])
    while waiting and len(found) < most:
        folder, ignores = waiting.popleft()
        ignores = [*_ignored(probe, Path(folder, ".gitignore"), folder), *ignores]
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in sorted(islice(entries, most), key=lambda entry: entry.name):
                end = "/" if entry.is_dir(follow_symlinks=False) else ""
                if entry.name not in NEVER_ENTERED and not _is_ignored(entry.path + end, ignores):
                    found.append(entry.path.removeprefix(top).lstrip("/") + end)
                    waiting += [(entry.path, ignores)] if end else []
    return found[:most]


def _is_ignored(path: str, ignores: list[tuple[str, GitIgnoreSpec]]) -> bool:
    verdicts = (spec.check_file(path[len(at) + 1 :]).include for at, spec in ignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _listed(folder: str) -> tuple[list[str], list[str]]:
    names, folders = [], []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name[0] == "." or entry.name.endswith(".md"):
                names.append(entry.name)
            elif entry.is_dir(follow_symlinks=False) and entry.name not in NEVER_ENTERED:
                folders.append(entry.path)
    return names, sorted(folders)


def _ignored(probe: Probe, file: Path, folder: str) -> list[tuple[str, GitIgnoreSpec]]:
    lines = [line for line in probe.text(file).split("\n") if line.strip() and line[0] != "#"]
    return [(folder, patterns(lines))] if lines else []


def patterns(lines: list[str]) -> GitIgnoreSpec:
    """Compile `.gitignore` lines. As in git, an invalid line matches nothing."""
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        with suppress(ValueError, re.error):
            return bool(GitIgnoreSpec.from_lines([line]))
        return False

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))
