"""One file of a project that can travel in an archive."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from mindpane_store.model.projects.addresses import lines_of

SESSION, PART, MEMORY = "session", "part", "memory"  # A part is a subagent's log, for example.
NAME = r"[^/.\x00-\x1f\\][^/\x00-\x1f\\]{0,199}"  # One step of a path. It is never hidden, or `..`.
ID = r"\w[\w-]{0,127}"
MEMORY_FILE = rf"memory/(?:{NAME}/){{0,4}}{NAME}\.md"


class Item(NamedTuple):
    """`name` is its path among what an agent keeps for `folder`. `path` is set if it is here.

    A session has a `title` if its agent keeps that outside the log.
    """

    folder: str
    name: str
    lines: Callable[[], Iterator[bytes]]
    modified: float
    path: Path | None = None
    title: str = ""

    @classmethod
    def of(cls, folder: str, path: Path, directory: Path) -> "Item":
        name = path.relative_to(directory).as_posix().removesuffix(".zst")
        return cls(folder, name, lambda: lines_of(path), path.stat().st_mtime, path)


def files_in(folder: str, top: Path, directory: Path) -> Iterator[Item]:
    """Yield `top`, or the files below it. A link could lead anywhere, so it is left out."""
    for path in (top, *sorted(top.rglob("*"))):
        if path.is_file() and not path.is_symlink():
            yield Item.of(folder, path, directory)
