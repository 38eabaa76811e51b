"""Times, sizes and paths, written briefly."""

import time
from datetime import datetime
from pathlib import Path

from mindpane_store.text.plurals import counted as counted

_SPANS = (("y", 365 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60))


def dotted(*facts: object) -> str:
    """Join short facts with middle dots, leaving out those that are empty, None or False."""
    return " · ".join(str(fact) for fact in facts if fact)


def duration(seconds: float) -> str:
    """Format seconds briefly, as `45s`, `3m`, `2h` or `5d`."""
    return next(
        (f"{int(seconds // size)}{unit}" for unit, size in _SPANS if seconds >= size),
        f"{max(0, int(seconds))}s",
    )


def age(moment: datetime | float) -> str:
    seconds = time.time() - (moment.timestamp() if isinstance(moment, datetime) else moment)
    return "now" if seconds < 60 else duration(seconds)


def size(count: int) -> str:
    for unit, amount in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= amount:
            return f"{count / amount:.1f} {unit}"
    return f"{count} B"


def compact(count: int) -> str:
    """Format a count briefly, as `950`, `12.3k` or `4.0M`."""
    for unit, amount in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= amount * 0.99995:
            return f"{count / amount:.1f}{unit}"
    return str(count)


def percent(share: float) -> str:
    return "<1%" if share < 0.005 else f"{share:.0%}"


def short_path(path: Path | str) -> str:
    path, home = Path(path), Path.home()
    return f"~/{path.relative_to(home)}" if home in path.parents else str(path)
