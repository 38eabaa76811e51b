"""Read commits from git: their times, and the lines that each added and removed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.activity.authorship.edits import bare
from mindpane_store.activity.git import git
from mindpane_store.model.sessions.summary import iso_seconds

_SHORTEST_LINE = 6  # Bare characters. A shorter line, such as `}` or `else:`, is anybody's.
_PATCHES = (
    *("log", "--format=%x00%H %at %ct %s", "--patch", "--unified=0", "--find-renames"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--no-prefix"),
)
_FILE = re.compile(r'(?m)^--- "?(.*?)"?\t?\n\+\+\+ "?(.*?)"?\t?\n(?=@@ )')


class ChangedLine(NamedTuple):
    """A line that a commit added (+) or removed (-), with its file's new and old names."""

    names: tuple[str, ...]
    sign: str
    text: str


class Commit(NamedTuple):
    """A rebase changes `committed`, and leaves `authored`."""

    id: str
    authored: int
    committed: int
    subject: str
    lines: frozenset[ChangedLine]

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "subject": self.subject, "timestamp": iso_seconds(self.authored)}


def telling_lines(text: str) -> set[str]:
    """Return the bare lines of a text that are long enough to tell who wrote them."""
    return {line for line in bare(text).split("\n") if len(line) >= _SHORTEST_LINE}


def read_commit(top: Path, revision: str) -> Commit | None:
    """Return the commit that a revision names. A merge counts as all that it brought in."""
    options = "--no-walk", "-1", "--diff-merges=first-parent", "--end-of-options"
    return next(_parsed(git(top, *_PATCHES, *options, f"{revision}^{{commit}}", "--")), None)


def read_commits(top: Path, ids: list[str]) -> list[Commit]:
    return [*_parsed(git(top, *_PATCHES, "--no-walk", *ids, "--"))] if ids else []


def _parsed(log: str) -> Iterator[Commit]:
    for entry in re.split(r"(?m)^\0", log)[1:]:
        heading, _, patch = entry.partition("\n")
        name, authored, committed, subject = heading.split(" ", 3)
        lines = frozenset(_changed_lines(patch))
        yield Commit(name, int(authored or 0), int(committed or 0), subject, lines)


def _changed_lines(patch: str) -> Iterator[ChangedLine]:
    for part in patch.split("\ndiff --git "):
        if found := _FILE.search(part):
            names = tuple(name for name in dict.fromkeys(found.group(2, 1)) if name != "/dev/null")
            lines = part[found.end() :].split("\n")
            added, removed = (
                telling_lines("\n".join(line[1:] for line in lines if line[:1] == sign))
                for sign in "+-"
            )
            # A line on both sides was only moved or laid out anew.
            yield from (ChangedLine(names, "+", text) for text in added - removed)
            yield from (ChangedLine(names, "-", text) for text in removed - added)
