"""What git knows of a file: who committed each line, and which names the file has had."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from mindpane_store.activity.git import git
from mindpane_store.steering.instructions.credit import GIT, Credit, kept_lines

_LINE = re.compile(
    r"(?m)^author (.*)\n.*\nauthor-time (\d{1,10})\n(?:.*\n){3}committer-time (\d{1,10})\n"
    r'(?:[^\t].*\n)*?filename "?(.*?)"?\n\t\ufeff?(.*?)\r?$'
)


class Committed(NamedTuple):
    """Who last committed each line of a file, and when. `names` are its paths in the repository."""

    credits: list[Credit]
    times: list[float]
    top: Path | None
    names: set[str]


def committed(path: Path, lines: list[str]) -> Committed:
    """Blame the last commit and not the working tree, so that no filter of the repository runs."""
    real = Path(os.path.realpath(path))
    top = next((folder for folder in real.parents if os.path.lexists(folder / ".git")), None)
    name = real.relative_to(top).as_posix() if top else ""
    found = _blamed(top, name) if top and lines else []
    names = {name, *(row[3] for row in found)}
    if top and lines and not found:  # It may have been renamed since the last commit.
        names.update(_missing_files(top))
    rows = {new: found[old] for old, new in kept_lines([row[4] for row in found], lines)}
    each = [rows.get(place) for place in range(len(lines))]
    credits = [Credit(row[0], int(row[1]), GIT) if row else Credit() for row in each]
    # Git keeps whole seconds.
    times = [int(row[2]) + 1 if row else float("inf") for row in each]
    return Committed(credits, times, top, names if top else set())


def _blamed(top: Path, name: str) -> list[tuple[str, str, str, str, str]]:
    return _LINE.findall(git(top, "blame", "--no-textconv", "--line-porcelain", "HEAD", "--", name))


def _missing_files(top: Path) -> list[str]:
    tracked = git(top, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")
    return [name for name in tracked if not os.path.lexists(f"{top}/{name}")]
