"""Which names may become file names, and which files in a folder are the user's."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from mindpane_store.errors import InvalidValueError, NotFoundError, explained
from mindpane_store.limits import MAX_NAME_BYTES

_UNSAFE = re.compile(r"[/\\\x00-\x1f\x7f\ud800-\udfff]")
LITTER_PREFIXES = (".", "~$")


def checked_name(name: str, what: str) -> str:
    """Return `name` if it is safe as one part of a path."""
    if (
        not name.strip()
        or name.startswith(LITTER_PREFIXES)
        or _UNSAFE.search(name)
        or len(name.encode()) > MAX_NAME_BYTES
    ):
        raise InvalidValueError(
            f"{name[:80]!r} cannot be used as {what}",
            f"Use up to {MAX_NAME_BYTES} bytes, with no slash and no dot at the start.",
        )
    return name


def slugify(title: str) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", title).casefold())
    return "-".join(words)[:48].strip("-") or "note"


def is_user_file(name: str, endings: tuple[str, ...]) -> bool:
    return bool(with_endings([name], endings))


def with_endings(names: Iterable[str], endings: tuple[str, ...]) -> list[str]:
    """Keep the names with these endings, except litter such as `.x.swp`, `._x` and `~$x`."""
    return [n for n in names if n.lower().endswith(endings) and not n.startswith(LITTER_PREFIXES)]


def user_files(folder: Path, endings: tuple[str, ...]) -> Iterator[os.DirEntry[str]]:
    with explained("list the folder", folder):
        try:
            entries = os.scandir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return
        with entries:
            yield from (e for e in entries if is_user_file(e.name, endings) and e.is_file())


def existing_spelling(folder: Path, *names: str) -> Path:
    """Return the first of `names` that exists in any letter case, or else the first name."""
    for name in names:
        if os.path.lexists(folder / name):
            return folder / name
    try:
        present = {entry.casefold(): entry for entry in os.listdir(folder)}
    except OSError:
        present = {}
    found = (present[name.casefold()] for name in names if name.casefold() in present)
    return folder / next(found, names[0])


def resolve_id(prefix: str, ids: Iterable[str], what: str, listed_by: str) -> str:
    """Return the id that is `prefix`, or the only one that starts with it."""
    found = [name for name in ids if prefix and name.startswith(prefix)]
    if not found:
        raise NotFoundError(f"there is no {what} {prefix!r}", f"See `mindpane {listed_by}`.")
    if len(found) > 1 and prefix not in found:
        cause = f"{prefix!r} starts {len(found)} {what} ids, such as {found[0]} and {found[1]}"
        raise InvalidValueError(cause, "Type more of the id.")
    return min(found)


def is_log(name: str) -> bool:
    """Return True for a session's log, which is too large and too private to have versions."""
    return name.lower().endswith(".jsonl")
