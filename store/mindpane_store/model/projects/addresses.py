"""Change the fields of a log's records that are addresses, and leave every other byte alone."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from mindpane_store.files.changes.log_steps import Splice, unpacked

Keys = tuple[str | int, ...]  # The way to a field. In a pattern, `*` is each item of a list.
Changes = Iterable[tuple[Keys, Any, Any]]  # Fields, with their old and new values.
Finder = Callable[[dict[str, Any]], Changes]


def lines_of(path: Path) -> Iterator[bytes]:
    """Yield a log's lines with their ends. A JSON document is one line."""
    with unpacked(path) as file:
        if file and ".jsonl" not in path.name:
            yield file.read()
        elif file:
            yield from io.BufferedReader(file) if path.suffix == ".zst" else file  # type: ignore[type-var]


def record_in(line: bytes) -> dict[str, Any]:
    """Parse a line. One that is damaged has no fields."""
    value = None
    try:
        value = orjson.loads(line)
    except ValueError:
        with suppress(ValueError, RecursionError):  # It may have half a surrogate pair, or a BOM.
            value = json.loads(line.decode("utf-8-sig", "replace"))
    return value if isinstance(value, dict) else {}


def fields_at(value: Any, pattern: Keys, above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if not pattern:
        yield above, value
    elif isinstance(value, dict):
        if pattern[0] in value:
            yield from fields_at(value[pattern[0]], pattern[1:], (*above, pattern[0]))
    elif isinstance(value, list):
        for place, item in enumerate(value):
            if pattern[0] in ("*", place):
                yield from fields_at(item, pattern[1:], (*above, place))


def put_at(record: Any, keys: Keys, value: Any) -> None:
    for key in keys[:-1]:
        record = record[key]
    record[keys[-1]] = value


def mapping(patterns: Iterable[Keys], change: Callable[[str], str]) -> Finder:
    """Return a finder that passes the texts at these patterns through `change`."""
    return lambda record: [
        (keys, old, new)
        for pattern in patterns
        for keys, old in fields_at(record, pattern)
        if type(old) is str and (new := change(old)) != old
    ]


def splices_in(lines: Iterable[bytes], find: Finder) -> Iterator[Splice]:
    offset = 0
    for line in lines:
        for keys, old, new in find(record_in(line)):
            if span := _span_of(line, keys, old):
                # With the byte that follows, neither text can be the start of the other.
                start, end = span
                text = json.dumps(new, ensure_ascii=False).encode(errors="backslashreplace")
                yield offset + start, line[start : end + 1], text + line[end : end + 1]
        offset += len(line)


def spliced(line: bytes, find: Finder) -> bytes:
    for offset, old, new in sorted(splices_in([line], find), reverse=True):
        line = line[:offset] + new + line[offset + len(old) :]
    return line


def _span_of(line: bytes, keys: Keys, value: Any) -> tuple[int, int] | None:
    """Find a field's value in the line. A message may hold the same text, even under that key."""
    plain = json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    escaped = json.dumps(value).encode()
    if plain == escaped and line.count(plain) == 1 and b"\\/" not in line:
        return (start := line.find(plain)), start + len(plain)
    for text in dict.fromkeys((plain, escaped, escaped.replace(b"/", b"\\/"))):
        for match in re.finditer(re.escape(text), line):
            trial = record_in(line[: match.start()] + b"null" + line[match.end() :])
            if [*fields_at(trial, keys)] == [(keys, None)]:
                return match.span()
    return None
