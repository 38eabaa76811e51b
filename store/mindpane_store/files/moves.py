"""The record of where projects used to be, in `moves.json` of this machine's state folder.

A log keeps the paths that were said in it, so finding that work again needs this record.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.locations import user_state_dir
from mindpane_store.text.parsing.json_parse import loads


class Move(NamedTuple):
    """A project went from `old` to `new` at the time `at`.

    The sessions in the folders `rebound` name the new path themselves. With no time, the project
    came in an archive, and `old` is its path on another machine.
    """

    old: str
    new: str
    at: float | None = None
    rebound: tuple[str, ...] = ()

    def add_to(self, record: dict[str, Any]) -> None:
        moves = record.setdefault("moves", [])
        if (entry := self._asdict() | {"rebound": [*self.rebound]}) not in moves:
            moves.append(entry)


def is_within(path: str, folder: str) -> bool:
    """Return True for the folder itself or a path below it: `shop-api` is not within `shop`."""
    return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/")


def rebased(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if is_within(path, old) else path


def mentions(text: str, folder: str) -> Iterator[int]:
    """Yield where a folder's path starts in a command, an argument or a permission rule."""
    path, before = re.escape(folder), r"""(?<![^\s(=:"'])|(?<=\(/)|(?<=://)|(?<=:///)"""
    pattern = rf"""(?:{before}){path}(?![^/:)"'])|(?<=\s){path}(?=\s)"""
    return (match.start() for match in re.finditer(pattern, text))


def rebased_mentions(text: str, old: str, new: str) -> str:
    for start in reversed([*mentions(text, old)]):
        text = text[:start] + new + text[start + len(old) :]
    return text


def moves_file() -> Path:
    return user_state_dir() / "moves.json"


def recorded_moves() -> tuple[Move, ...]:
    """Return the moves, oldest first."""
    path = moves_file()
    return _read(path, signature) if (signature := disk.signature(path)) else ()


def moves_mark() -> int:
    """Return a number that changes with the record, and is 0 while it is empty."""
    return checksum(ascii(moves)) >> 1 if (moves := recorded_moves()) else 0


def present_path(path: str) -> str:
    """Follow a folder that no longer exists through the recorded moves."""
    for move in recorded_moves():
        if move.at and not os.path.isdir(path):
            path = rebased(path, move.old, move.new)
    return path


def former_paths(project: str) -> list[str]:
    """Return the paths that a project has had, here or on other machines."""
    paths = [project]
    for move in reversed(recorded_moves()):
        paths += [rebased(path, move.new, move.old) for path in paths if is_within(path, move.new)]
    return sorted({*paths} - {project})


@lru_cache(maxsize=1)
def _read(path: Path, signature: disk.Signature) -> tuple[Move, ...]:
    with suppress(StoreError, LookupError, TypeError, ValueError):  # The next move reports it.
        return tuple(
            Move(str(m["old"]), str(m["new"]), m["at"] and float(m["at"]), (*m["rebound"],))
            for m in loads(disk.read_bytes(path) or b"", path)["moves"]
        )
    return ()
