"""Describe the scripts and other files that lie beside a skill's `SKILL.md`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from pathlib import Path

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.limits import MAX_INSTRUCTION_BYTES
from mindpane_store.model.loading.probe import NEVER_ENTERED, mark_of
from mindpane_store.steering.extensions.table import Cell
from mindpane_store.text.quoting import one_line

_MOST_FILES = 2000
_LEFT_OUT = {*NEVER_ENTERED, ".venv", ".DS_Store", "SKILL.md", "SKILL.md.disabled"}


def describe_files(skill: Cell) -> dict[str, str]:
    """Return a line for each file, by a digest of its name and content."""
    folder, lines = Path(skill.path).parent, dict[str, str]()
    for path in islice(_files(folder), _MOST_FILES) if skill.path.endswith("/SKILL.md") else ():
        name = os.path.relpath(path, folder.parent)
        digest = sha256(ascii((name, _content(path, mark_of(path)))).encode()).hexdigest()[:16]
        lines[digest] = f"file of a skill: {one_line(name)} ({digest[:7]})"
    return lines


def _files(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted({*folders} - _LEFT_OUT)
        links = [name for name in folders if os.path.islink(f"{parent}/{name}")]
        yield from (f"{parent}/{name}" for name in sorted({*names, *links} - _LEFT_OUT))


@lru_cache(maxsize=16_384)
def _content(path: str, _mark: int) -> str:
    """Sum up a file; or, for what cannot be read as one, say where it leads."""
    with suppress(StoreError, OSError), disk.opened(Path(path)) as file:
        if file:
            return f"{os.path.getsize(path)} {sha256(file.read(MAX_INSTRUCTION_BYTES)).hexdigest()}"
    return os.path.realpath(path)
