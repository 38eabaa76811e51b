"""Print to a terminal or a pipe."""

import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mindpane.presentation.sanitize import one_line, sanitize


def write(text: str) -> None:
    """Print outside text exactly, but for its control characters."""
    sys.stdout.buffer.write(sanitize(text).encode())
    sys.stdout.buffer.flush()


def say(text: str) -> None:
    write(text if text.endswith("\n") else text + "\n")


def note(text: str) -> None:
    """Print a warning, progress or a confirmation to standard error."""
    print(sanitize(text), file=sys.stderr, flush=True)


def warner() -> Callable[[Exception], None]:
    """Return a function that prints each distinct warning once."""
    seen: set[str] = set()

    def warn_once(problem: Exception) -> None:
        if str(problem) not in seen:
            seen.add(str(problem))
            note(f"warning: {problem}")

    return warn_once


def say_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, default=_plain)
    # JSON leaves these raw, and terminals act on them.
    unsafe = "[\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    say(re.sub(unsafe, lambda match: f"\\u{ord(match[0]):04x}", text))


def _plain(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def say_table(
    rows: Iterable[Sequence[object]], header: Sequence[str] = (), numbers_from: int = 99
) -> None:
    """Print rows as a table. Columns from `numbers_from` on are aligned to the right."""
    lines = [[one_line(str(cell), 2000) for cell in row] for row in rows]
    if not lines:
        return
    if header:
        lines.insert(0, [name.upper() for name in header])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        line[numbers_from:] = map(str.rjust, line[numbers_from:], widths[numbers_from:])
    say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def progress_line(doing: str) -> Callable[[int, int], None]:
    """Return a progress reporter: one updated line on a terminal, else a line every few seconds."""
    in_place, due, shown = sys.stderr.isatty(), time.monotonic() + 0.5, False

    def report(done: int, total: int) -> None:
        nonlocal due, shown
        if done == total and shown and in_place:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        elif done < total and time.monotonic() >= due:
            due, shown = time.monotonic() + (0.1 if in_place else 5), True
            end = "\r" if in_place else "\n"
            print(f"{doing} {done:,} of {total:,}", end=end, file=sys.stderr, flush=True)

    return report
