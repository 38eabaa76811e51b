"""Another program's JSON or TOML config: read as plain values, and changed only where they do."""

import pickle
import re
import tomllib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from mindpane_store.errors import BrokenFileError, InvalidValueError
from mindpane_store.limits import MEBIBYTE
from mindpane_store.text.parsing.encoding import decode_text, encode_text
from mindpane_store.text.parsing.json_parse import loads

Settings = dict[str, Any]


class BrokenConfigError(BrokenFileError):
    """Another program's config does not parse. `doctor --fix` repairs only our own files."""

    def __init__(self, problem: str, path: Path | None, line: int = 1, column: int = 1) -> None:
        super().__init__(problem, path, line, column)
        self.fix = "Correct it in an editor, then try again."


def parsed(data: bytes | None, path: Path) -> Settings:
    """Return a config's values. They may be shared with other callers, so do not change them."""
    return (_parse_once if data and len(data) > MEBIBYTE else _parse)(data, path)


def _parse(data: bytes | None, path: Path) -> Settings:
    if not data or not (text := decode_text(data)).strip():
        return {}
    try:
        value = tomllib.loads(text) if _is_toml(path) else loads(data, path)
    except BrokenFileError as error:
        raise BrokenConfigError(error.problem, path, error.line, error.column) from None
    except (ValueError, RecursionError) as error:
        raise _toml_error(str(error), text, path) from None
    if not isinstance(value, dict):
        raise BrokenConfigError("expected an object, as in {...}", path)
    return value


# One command looks at a config many times, and Claude Code's can be tens of megabytes.
_parse_once = lru_cache(maxsize=2)(_parse)


def edited(data: bytes | None, path: Path, change: Callable[[Settings], object]) -> bytes | None:
    """Return the config's bytes after `change` edits its values, keeping comments and layout."""
    from mindpane_store.text.parsing.json_document import (
        JsonDocument,  # Only writers need it.
    )

    old = parsed(data, path)
    change(new := pickle.loads(pickle.dumps(old)))  # Many times faster than `deepcopy`.
    if new == old:
        return data
    if _is_toml(path):
        return encode_text(_toml_holding(decode_text(data or b""), old, new, path), data, path)
    if not data or not decode_text(data).strip():
        return JsonDocument.new(new).data
    if (document := JsonDocument(data, old)).loses_comments:
        cause = "is JSON5, which cannot be changed without rewriting all of it"
        raise InvalidValueError(cause, "Put its keys and texts in double quotes.", path)
    result = document.holding(_sharing(old, new), path).data
    # The comparison by text is for NaN, which equals nothing.
    if (values := parsed(result, path)) != new and repr(values) != repr(new):
        raise _unsafe_layout(path)
    return result


def _sharing(old: Settings, new: Settings) -> Settings:
    """Return `new` with the very objects of `old` where they are equal, which the editor skips."""
    for key, value in new.items():
        if isinstance(value, dict | list) and value == old.get(key):
            new[key] = old[key]
        elif isinstance(value, dict) and isinstance(old.get(key), dict):
            _sharing(old[key], value)
    return new


def _unsafe_layout(path: Path) -> InvalidValueError:
    cause = "is laid out in a way that mindpane cannot change safely"
    return InvalidValueError(cause, "Make this change in an editor.", path)


def within(
    settings: Settings, keys: tuple[str, ...], path: Path, *, make: bool = False
) -> Settings:
    """Return the object under these keys. A missing one is empty, and `make` adds it."""
    for key in keys:
        inner = settings.get(key)
        if inner is None:
            inner = {}
            if make:
                settings[key] = inner
        if not isinstance(inner, dict):
            raise BrokenConfigError(f"{key}: expected an object, as in {{...}}", path)
        settings = inner
    return settings


def is_config(path: Path) -> bool:
    """Return True for a JSON or TOML file, which is changed and undone by its keys."""
    return path.suffix.lower() in (".json", ".jsonc", ".toml")


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _toml_error(message: str, text: str, path: Path) -> BrokenConfigError:
    """Convert a tomllib error, whose position is only in its message before Python 3.14."""
    problem, _, position = message.partition(" (at ")
    lines = text.rstrip().split("\n")
    line, column = map(int, re.findall(r"\d+", position) or (len(lines), len(lines[-1]) + 1))
    return BrokenConfigError(f"it is not valid TOML: {problem}", path, line, column)


def _toml_holding(text: str, old: Settings, new: Settings, path: Path) -> str:
    from mindpane_store.text.parsing.toml_edit import holding  # tomlkit is slow to import.

    result = holding(text, old, new)
    if _without_empty(parsed(result.encode(), path)) != _without_empty(new):
        raise _unsafe_layout(path)
    return result


def _without_empty(value: Any) -> Any:
    """Drop empty tables, because TOML loses an implied table with its last key."""
    if not isinstance(value, dict):
        return value
    return {key: kept for key, inner in value.items() if (kept := _without_empty(inner)) != {}}
