"""Take text out of TOML and YAML so that the file still parses, and only that value changes."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

from mindpane_store.text.secret_rules import ERASED
from mindpane_store.text.traces import Span

Edit = tuple[int, int, bytes]
MARKER = ERASED.encode()
ESCAPE = re.compile(
    rb"""(\\(?:["\\/'bfnrt]|u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}"""
    rb"|u[\da-fA-F]{4}|x[\da-fA-F]{2}))"
)
_TOML_TOKEN = re.compile(
    rb"(?s)(?P<comment>#[^\r\n]*)|(?P<mark>[][{}=])"
    rb"""|(?P<long>"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5})"""
    rb"""|(?P<string>"(?:\\.|[^"\\\n])*"|'[^'\n]*')|(?:\d{4}-\d\d-\d\d (?=\d))?[\w:+.-]+"""
)
_FRONT_MATTER = re.compile(rb"(?s)(?:\xef\xbb\xbf)?---\r?\n.*?\n(?=---\s)")


def config_edits(name: str, data: bytes, spans: list[Span]) -> list[Edit] | None:
    """Return the edits that erase the spans, or None if the file is neither TOML nor YAML."""
    name = name.rpartition("/")[2].lower()
    if re.search(r"\.(toml|rules)\b", name):  # Starlark's strings and comments are like TOML's.
        return [*filter(None, _in_toml(data, spans))]
    if re.search(r"\.ya?ml\b", name):
        return _in_yaml(data, spans)
    head = _FRONT_MATTER.match(data) if re.search(r"\.mdc?\b", name) else None
    if head and spans[0][0] < head.end():
        end = head.end()
        edits = _in_yaml(head[0], [(low, min(high, end)) for low, high in spans if low < end])
        body = [(max(low, end), high, MARKER) for low, high in spans if high > end]
        return None if edits is None or any(low == end for low, _, _ in body) else edits + body
    return None


def _in_toml(data: bytes, spans: list[Span]) -> Iterator[Edit | None]:
    in_array, follows_equals = [False], False
    for token in _TOML_TOKEN.finditer(data):
        is_value, follows_equals = follows_equals or in_array[-1], token[0] == b"="
        if token[0] in (b"[", b"{"):
            in_array.append(is_value and token[0] == b"[")
        elif token[0] in (b"]", b"}"):
            in_array = in_array[:-1] or [False]
        begin, stop = token.span()
        for low, high in () if token["mark"] else _overlapping(spans, begin, stop):
            if token["comment"]:
                yield inside(data, begin + 1, stop, low, high)
            elif not (is_value or (begin <= low and high <= stop)):
                continue  # If the text spans a key and its value, only the value is erased.
            elif quotes := 3 if token["long"] else 1 if token["string"] else 0:
                yield inside(data, begin + quotes, stop - quotes, low, high)
            elif not is_value:
                yield low, high, MARKER.strip(b"[]")
            elif token[0] not in (b"true", b"false"):
                yield begin, stop, b'"%b"' % MARKER


def _in_yaml(data: bytes, spans: list[Span]) -> list[Edit] | None:
    """Return edits that rewrite YAML scalars in quotes, because a bare marker would be a list."""
    import yaml

    try:
        text = data.decode()
        tokens = [*yaml.scan(text, yaml.BaseLoader)]
    except (UnicodeError, yaml.YAMLError):
        return None
    edits: list[Edit] = []
    done = stop = 0
    for before, token in pairwise(tokens):
        gap = text[done : token.start_mark.index]
        raw = text[token.start_mark.index : token.end_mark.index]
        for comment in re.finditer(rb"#([^\r\n]*)", gap.encode()):
            start, end = stop + comment.start(1), stop + comment.end(1)
            edits += (
                (max(a, start), min(b, end), MARKER) for a, b in _overlapping(spans, start, end)
            )
        begin = stop + len(gap.encode())
        done, stop = token.end_mark.index, begin + len(raw.encode())
        if not isinstance(token, yaml.ScalarToken):
            continue
        found = _overlapping(spans, begin, stop)
        if isinstance(before, yaml.KeyToken):
            found = [(low, high) for low, high in found if begin <= low and high <= stop]
        if found:
            value = token.value
            for piece in {
                data[max(a, begin) : min(b, stop)].decode(errors="replace") for a, b in found
            }:
                value = value.replace(piece, ERASED) if piece in value else ERASED
            written = json.dumps(value, ensure_ascii=False) + raw[len(raw.rstrip()) :]
            edits.append((begin, stop, written.encode()))
    return edits


def _overlapping(spans: list[Span], begin: int, stop: int) -> list[Span]:
    return [(low, high) for low, high in spans if low < stop and high > begin]


def inside(data: bytes, begin: int, stop: int, low: int, high: int) -> Edit | None:
    """Return the edit for the part of a span inside a string, without splitting an escape."""
    low, high = max(low, begin), min(high, stop)
    for escape in ESCAPE.finditer(data, begin, min(stop, high + 12)):
        if escape.start() < low < escape.end():
            low = escape.start()
        if escape.start() < high < escape.end():
            high = escape.end()
    return (low, high, MARKER) if low < high else None
