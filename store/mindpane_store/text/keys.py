"""Find a record's field under any spelling of its key."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any


@lru_cache(maxsize=4096)
def folded(key: str) -> str:
    """Normalise a key, so that `createdAt`, `created_at` and `Created At` are equal."""
    return re.sub(r"[\s_-]", "", key).casefold()


def key_in(record: Mapping[str, Any], *names: str) -> str:
    """Return the key under which `record` holds one of `names`, or else the first name."""
    for name in names:
        if name in record:
            return name
    wanted = {folded(name) for name in names}
    return next((key for key in record if folded(key) in wanted), names[0])


def pick(record: Mapping[str, Any], *names: str) -> Any:
    return record.get(key_in(record, *names))


def value_at(record: object, keys: Sequence[str]) -> Any:
    """Return the value under these nested keys, spelt exactly so, or None if there is none."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def put(record: dict[str, Any], name: str, value: object, *other_names: str) -> None:
    """Set a field under the spelling that the record already uses."""
    record[key_in(record, name, *other_names)] = value


def section(record: dict[str, Any], name: str, *other_names: str) -> dict[str, Any]:
    """Return the object under `name`, creating it if it is missing or null."""
    key = key_in(record, name, *other_names)
    if not isinstance(record.get(key), dict):
        record[key] = {}
    inner: dict[str, Any] = record[key]
    return inner


def holder_of(record: dict[str, Any], steps: Sequence[str]) -> dict[str, Any]:
    """Return the object that holds the last of these nested names, creating what is missing."""
    return reduce(section, steps[:-1], record)


def in_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Copy a JSON value, and pass each text in it through `change`."""
    if isinstance(value, dict):
        return {key: in_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [in_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def texts_of(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_of(item)


def renamed_paths(old: dict[str, Any], new: dict[str, Any]) -> dict[str, str]:
    """Return each key that is a path and whose place another path took, with that path."""
    pairs = zip(old, new, strict=False)
    return {a: b for a, b in pairs if a not in new and b not in old and a[:1] == b[:1] == "/"}
