"""A JSON value as a person reads and types it."""

import json
from itertools import takewhile
from typing import Any

from mindpane.presentation.sanitize import one_line
from mindpane_store import BrokenFileError, InvalidValueError
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.parsing.json_tree import same

MOST_SHOWN = 50_000


def compact(value: Any, limit: int = 200) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), limit)


def clipped(value: Any, room: int = MOST_SHOWN) -> Any:
    """Cut a value to about `room` characters, so that a huge one is quick to show."""

    def clip(part: Any) -> Any:
        nonlocal room
        room -= 1
        if isinstance(part, str):
            kept = part[: max(0, room)]
            room -= len(kept)
            return kept
        if isinstance(part, dict):
            return {key: clip(part[key]) for key in takewhile(lambda _: room > 0, part)}
        if isinstance(part, list):
            return [clip(item) for item in takewhile(lambda _: room > 0, part)]
        return part

    return clip(value)


def is_huge(value: Any) -> bool:
    return not same(clipped(value), value)


def editable(value: Any) -> str:
    """Format a value for editing: plain text if it would read back as such, and otherwise JSON."""
    if isinstance(value, str) and not _looks_like_json(value) and from_editable(value) == value:
        return value
    return json.dumps(value, indent=2, ensure_ascii=False)


def from_editable(text: str) -> Any:
    """Parse an edited value. Broken JSON is an error, so that it is not saved as text unnoticed."""
    from mindpane_store.text.parsing.records import typed_value

    return strict_json(text) if _looks_like_json(text) else typed_value(text)


def strict_json(text: str) -> Any:
    try:
        return loads(text.encode())
    except BrokenFileError as error:
        fix = "Correct the JSON. Text goes in double quotes."
        raise InvalidValueError(error.cause, fix) from None


def _looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "[", '"'))
