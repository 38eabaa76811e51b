"""Put two folders of an agent's memory together without losing a line of either."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

INDEX = "MEMORY.md"


def joined_index(ours: str, theirs: str) -> str:
    """Return our index of notes, followed by the lines that only theirs has."""
    known = {line.strip() for line in ours.split("\n")} | {""}
    added = "".join(f"{line}\n" for line in theirs.split("\n") if line.strip() not in known)
    return ours + ("\n" if added and ours[-1:] not in "\n" else "") + added


def name_beside(path: Path, origin: str, is_taken: Callable[[Path], bool]) -> Path:
    """Return a free name, such as `notes.from-billing.md`, for another version of a file."""
    marks = (f"from-{origin}" if number == 1 else f"from-{origin}-{number}" for number in count(1))
    names = (path.with_name(f"{path.stem}.{mark}{path.suffix}") for mark in marks)
    return next(name for name in names if not is_taken(name))
