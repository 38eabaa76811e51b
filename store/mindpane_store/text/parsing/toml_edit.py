"""Change a TOML text only where its values change."""

import re
import tomllib
from collections.abc import Iterator, MutableMapping
from typing import Any

import tomlkit

from mindpane_store.text.keys import renamed_paths

# A table's heading, with the comments and empty lines above it.
_HEADING = re.compile(r"(?m)^((?:[ \t]*(?:#.*)?\n)*+)([ \t]*\[.*\][ \t]*(?:#.*)?$|\Z)")


def holding(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """Edit TOML text to hold `new`. tomlkit ties the comments above a heading to the table before.

    They would go with that table, or be parted from their heading, so it edits without them.
    """
    text = text if text.endswith("\n") or not text else f"{text}\n"
    for key, renamed in _renamed_paths(old, new):
        heading = rf"""(?m)^([ \t]*\[.*\.)(?:"{re.escape(key)}"|'{re.escape(key)}')"""
        quoted = tomlkit.string(renamed).as_string().replace("\\", r"\\")
        old = tomllib.loads(text := re.sub(heading, rf"\g<1>{quoted}", text))
    waiting = _HEADING.findall(text)

    def restored(match: re.Match[str]) -> str:
        heading = match[2]
        place = next((n for n, (_, known) in enumerate(waiting) if known == heading), None)
        if place is None:  # A new table. At the end, it goes after the last comments.
            above = waiting.pop(0)[0].rstrip() if waiting and not waiting[0][1] else ""
            above += "\n" if above else ""
            return f"{above}\n{heading}" if heading and match.start() else above + heading
        *removed, above = (waiting.pop(0)[0] for _ in range(place + 1))
        return "".join([*filter(str.strip, removed), above, heading])

    document = tomlkit.parse(_HEADING.sub(r"\2", text))
    _follow(document, old, new)
    return _HEADING.sub(restored, document.as_string())


def _renamed_paths(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the renamed keys at any depth. Their tables keep their places and comments."""
    yield from renamed_paths(old, new).items()
    for key, inner in old.items():
        if isinstance(inner, dict) and isinstance(new.get(key), dict):
            yield from _renamed_paths(inner, new[key])


def _follow(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _follow(table[key], old[key], value)
        elif key not in old or old[key] != value:
            table[key] = value
