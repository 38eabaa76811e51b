"""Make broken bytes readable again. Nothing here touches a file."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from mindpane_store.care.doctor.readers import bad_lines
from mindpane_store.limits import MAX_NESTING
from mindpane_store.text.parsing.encoding import (
    KEEP_BYTES,
    detect_encoding,
    is_unicode,
    split_lines,
)
from mindpane_store.text.parsing.json_parse import DECODER, blank_extras

_MOST_COMMAS = 20
_NOT_BLANK = re.compile(r"\S")
_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{},]', re.DOTALL)


def with_missing_commas(data: bytes) -> bytes | None:
    """Add commas that are missing at the ends of lines, the only place where that is safe."""
    encoding = detect_encoding(data)
    text = encoding.decode(data, KEEP_BYTES)
    for _ in range(_MOST_COMMAS):
        plain = blank_extras(text)
        try:
            DECODER.decode(plain)
        except json.JSONDecodeError as error:
            end = len(plain[: error.pos].rstrip())
            if "','" not in error.msg or "\n" not in plain[end : error.pos]:
                return None
            text = f"{text[:end]},{text[end:]}"
        except (ValueError, RecursionError):
            return None
        else:
            return encoding.encode(text)
    return None


def with_line_breaks_escaped(data: bytes) -> bytes:
    """Write each line break that was typed inside a string as an escape."""
    encoding = detect_encoding(data)
    text = encoding.decode(data, KEEP_BYTES)
    for token in reversed([*_TOKEN.finditer(blank_extras(text))]):
        if (escaped := token[0].replace("\r", "\\r").replace("\n", "\\n")) != token[0]:
            text = text[: token.start()] + escaped + text[token.end() :]
    return encoding.encode(text)


def as_lines(data: bytes) -> bytes | None:
    """Rewrite a log that a formatter made into one list, or indented, with one record a line."""
    encoding = detect_encoding(data)
    text, position = encoding.decode(data).strip(), 0
    records: list[object] = []
    try:
        while position < len(text):
            value, end = DECODER.raw_decode(text, position)
            records += value if isinstance(value, list) else [value]
            following = _NOT_BLANK.search(text, end)
            position = following.start() if following else len(text)
    except (ValueError, RecursionError):
        return None
    if (
        not records
        or not is_unicode(data)
        or not all(isinstance(record, dict) for record in records)
    ):
        return None
    return encoding.encode("".join(json.dumps(record) + "\n" for record in records))


def closed_where_cut(data: bytes) -> Iterator[bytes]:
    """Close a truncated JSON file after its last whole field, and after its last whole item.

    A half-written item is dropped, not closed, since it could read as a whole one.
    """
    encoding = detect_encoding(data)
    text = encoding.decode(data, KEEP_BYTES)
    plain = blank_extras(text, commas=False)
    closers, in_lists, elsewhere = "", None, None
    for token in _TOKEN.finditer(plain):
        mark = token[0]
        if mark in "[{":
            closers = ("]" if mark == "[" else "}") + closers
        elif mark in "]}":
            closers = closers[1:]
        if not closers or len(closers) > MAX_NESTING:
            return
        if mark in "]}," and (closers.count("]") == 1 == closers.index("]") + 1):
            in_lists = elsewhere = (token.end() - (mark == ","), closers)
        elif mark in "]}," and "]" not in closers and (mark != "," or len(closers) == 1):
            elsewhere = (token.end() - (mark == ","), closers)
    for end, closing in dict.fromkeys(filter(None, (elsewhere, in_lists))):
        yield encoding.encode(f"{text[:end]}{closing}\n")


def without_bad_lines(path: Path, data: bytes) -> bytes | None:
    """Drop a log's unreadable lines, and return None if none is left."""
    encoding = detect_encoding(data)
    lines = split_lines(encoding.decode(data, KEEP_BYTES))
    by_number = "".join(line.rstrip("\r\n") + "\n" for line in lines)
    bad = {error.line for error in bad_lines(path, by_number.encode(errors="replace"))}
    kept = "".join(line for number, line in enumerate(lines, 1) if number not in bad)
    return encoding.encode(kept) if kept.strip() else None
