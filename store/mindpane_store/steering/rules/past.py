"""The instruction files as they were, from git and from our history, and when each rule came."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.git import git
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.workspace import Workspace
from mindpane_store.steering.instructions.statements import parse
from mindpane_store.steering.rules.identity import closest
from mindpane_store.text.parsing.encoding import decode_text

_MOST_COMMITS = 300
_LOG = (
    *("log", f"-{_MOST_COMMITS}", "--format=%x00%at %P", "--patch", "--unified=1000000"),
    *("--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix", "--relative"),
    "--diff-merges=first-parent",
)
_PATCH = re.compile(r'(?ms)^--- "?(.*?)"?\t?\n\+\+\+ "?(.*?)"?\t?\n@@ [^\n]*\n(.*)')


class Version(NamedTuple):
    """From `time` on the file held `text`, or did not exist. Unless `is_dated`, maybe sooner."""

    time: float
    text: str | None
    is_dated: bool


class Lineage(NamedTuple):
    """A rule is first known at `since`, and was not written before `absent_until`."""

    since: float
    absent_until: float
    wordings: set[str]


class Past:
    def __init__(self, workspace: Workspace, project: Path, paths: Collection[Path]) -> None:
        self._versions: defaultdict[Path, list[Version]] = defaultdict(list)
        for path, version in _committed(project, paths):
            self._versions[path].insert(0, version)
        for path in paths:
            versions = self._versions[path]
            versions += _recorded(workspace, path)
            versions.sort(key=lambda version: version.time)
            if signature := disk.signature(path):
                text = decode_text(data := workspace.folder_for(path).read(path) or b"")
                if not versions:
                    _keep_first(workspace, path, data, signature[0] / 1e9)
                if not versions or _wordings(versions[-1].text) != _wordings(text):
                    latest = versions[-1].time if versions else 0
                    versions.append(Version(max(signature[0] / 1e9, latest), text, False))

    def at(self, time: float) -> dict[Path, str | None]:
        """Return the files' texts at a time, leaving out those whose past is not known."""
        found = {}
        for path, versions in self._versions.items():
            if known := [version for version in versions if version.time <= time]:
                found[path] = known[-1].text
            elif versions and versions[0].is_dated:
                found[path] = None
        return found

    def lineages(self, rules: Collection[str]) -> dict[str, Lineage]:
        """Trace rules, given by their `words`, back through every file and every rewording."""
        wordings, found = {rule: {rule} for rule in rules}, dict[str, Lineage]()
        for versions in self._versions.values():
            newer: set[str] = set()
            for number, version in reversed([*enumerate(versions)]):
                present = _wordings(version.text)
                before = versions[number - 1].time if number else -inf
                for rule, known in wordings.items():
                    if known.isdisjoint(present) and (later := known & newer):
                        known.update(filter(None, [closest(min(later), present - newer)]))
                    if not known.isdisjoint(present):
                        until = version.time if version.is_dated else before
                        since, sooner, _ = found.get(rule, (inf, inf, known))
                        is_first = version.time <= since
                        found[rule] = Lineage(
                            min(since, version.time), until if is_first else sooner, known
                        )
                newer = present
        return found


def _keep_first(workspace: Workspace, path: Path, data: bytes, time: float) -> None:
    """Start the history of a file that git lacks, or its next save would redate all its rules."""
    folder = workspace.folder_for(path)
    with suppress(StoreError), workspace.data_folder.lock(), folder.lock():
        if folder.keeps_versions(path) and not (journal := folder.journal(path)).versions():
            journal.keep(folder.kept(data), time)


def _wordings(text: str | None) -> set[str]:
    return {rule.words for rule in parse(text or "")[0]}


def _committed(project: Path, paths: Collection[Path]) -> Iterator[tuple[Path, Version]]:
    """Yield the versions in git, newest first."""
    names = [str(path.relative_to(project)) for path in paths if path.is_relative_to(project)]
    commits = re.split(r"(?m)^\0", git(project, *_LOG, "--", *names) if names else "")[1:]
    is_cut = len(commits) == _MOST_COMMITS or "true" in git(
        project, "rev-parse", "--is-shallow-repository"
    )
    for number, commit in enumerate(commits, 1):
        for part in commit.split("\ndiff --git ")[1:]:
            if (patch := _PATCH.search(part)) and " 120000\n" not in part[: patch.start()]:
                lines = (line[1:] for line in patch[3].split("\n") if line[:1] in (" ", "+"))
                text = "\n".join(lines).removeprefix("\ufeff").replace("\r", "") + "\n"
                is_gone, time = patch[2] == os.devnull, float(commit.split(maxsplit=1)[0])
                is_dated = not (is_cut and number == len(commits))
                yield (
                    project / patch[1 if is_gone else 2],
                    Version(time, None if is_gone else text, is_dated),
                )


def _recorded(workspace: Workspace, path: Path) -> Iterator[Version]:
    """Yield the versions in our history. The first was only found there, at some later time."""
    journal = workspace.folder_for(path).journal(path)
    for number, version in enumerate(journal.versions()):
        content = journal.content(version.number)
        yield Version(
            version.time, content if content is None else decode_text(content), number > 0
        )
