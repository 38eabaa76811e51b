"""The memory that Claude Code and Qwen Code keep for each project, in `projects/<name>/memory/`."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from mindpane_store.model.loading.entry import Owner, State
from mindpane_store.model.loading.loading import Limit, Loading
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED
from mindpane_store.model.projects.notes import INDEX

_LINES, _CHARACTERS = 200, 25_000


def slug(path: Path | str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, code_units(str(path)))))


def code_units(text: str) -> memoryview:
    """Return a text as JavaScript sees it, in which an emoji counts twice."""
    return memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]


def _within_limit(text: str) -> str:
    text = "\n".join(text.split("\n")[:_LINES])
    end = text.rfind("\n", 0, _CHARACTERS + 1) if len(text) > _CHARACTERS else len(text)
    return text[: end if end > 0 else _CHARACTERS]


INDEX_LIMIT: Limit = _within_limit, f"{_LINES} lines or {_CHARACTERS:,} characters"


def add_memory(
    loading: Loading, folder: Path, owner: Owner, off: str = "", shape: Callable[[str], str] = str
) -> None:
    """Add a memory folder: its index as loaded, its notes as on demand. `off` says why none is."""
    for path in loading.probe.glob(folder, "**/*.md"):
        if off:
            loading.skip(path, owner, State.OFF, off, MEMORY)
        elif path == folder / INDEX:
            why = "the index of the agent's own memory"
            loading.add(
                path, owner, why, MEMORY, shape=lambda text: shape(text).strip(), limit=INDEX_LIMIT
            )
        else:
            loading.add(path, owner, "", MEMORY, when=WHEN_RECALLED)


def projects_with_memory(probe: Probe, home: Path) -> Iterator[Path]:
    for name in probe.names(home / "projects"):
        if probe.is_dir(home / "projects" / name / "memory"):
            yield from _named(Path("/"), name)


def _named(folder: Path, rest: str) -> Iterator[Path]:
    """Yield the folders whose path has the slug `rest`, by trying each name on the disk."""
    if not rest:
        yield folder
        return
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for name in names:
        step = f"-{slug(name)}"
        if f"{rest}-".startswith(f"{step}-") and os.path.isdir(folder / name):
            yield from _named(folder / name, rest[len(step) :])
