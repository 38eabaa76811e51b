"""The difference between two versions, for people to read."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files.line_diff import Run, differing_lines, line_diff
from mindpane_store.text.masking import MASK, is_secret_name, masked, redact
from mindpane_store.text.parsing.encoding import decode_text, split_lines
from mindpane_store.text.parsing.json_parse import loads

CONTEXT_LINES = 3
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_ANY_STRING = re.compile(rf"{_STRING.pattern}|(?<!\w)'[^'\n]*'")  # TOML has both.
_FIELD = re.compile(rf"({_STRING.pattern})\s*(?::\s*({_STRING.pattern}))?")
_SECRET_MAP = re.compile(r'(?i)"(?:env|headers)"\s*:?\s*\{((?:"(?:[^"\\\n]|\\.)*+"|[^}])*+)')


def unified(old: bytes | None, new: bytes | None, *, hide_secrets: bool = False) -> str:
    """Return a unified diff. Secrets are masked after comparing, so a changed one still shows."""
    whole = decode_text(old or b"")
    start, before, after = differing_lines(whole, decode_text(new or b""), CONTEXT_LINES)
    lines = [*hunks(split_lines(before), split_lines(after), whole.count("\n", 0, start))]
    shown = _masker(lines, old, new) if hide_secrets else str
    return "".join(shown(line.removesuffix("\n")) + "\n" for line in lines)


def without_secrets(data: bytes) -> str:
    lines = split_lines(decode_text(data))
    return "".join(map(_masker(lines, data), lines))


def hunks(old: list[str], new: list[str], skipped: int = 0) -> Iterator[str]:
    """Yield the lines of a unified diff of two texts that start `skipped` lines into a file."""
    groups: list[list[Run]] = []
    for run in (run for run in line_diff(old, new) if not run.is_equal):
        if not groups or run.start - groups[-1][-1].stop > 2 * CONTEXT_LINES:
            groups.append([])
        groups[-1].append(run)
    for group in groups:
        first, last = group[0], group[-1]
        above, below = min(CONTEXT_LINES, first.start), min(CONTEXT_LINES, len(old) - last.stop)
        removed = _span(skipped + first.start - above, skipped + last.stop + below)
        added = _span(skipped + first.begin - above, skipped + last.end + below)
        yield f"@@ -{removed} +{added} @@"
        position = first.start - above
        for run in group:
            yield from (" " + line for line in old[position : run.start])
            yield from ("-" + line for line in old[run.start : run.stop])
            yield from ("+" + line for line in new[run.begin : run.end])
            position = run.stop
        yield from (" " + line for line in old[position : position + below])


def _span(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"


def _masker(lines: list[str], *versions: bytes | None) -> Callable[[str], str]:
    texts = {_text_of(quoted) for line in lines for quoted in _ANY_STRING.findall(line)}
    secrets = {secret for data in versions if data for secret in _secrets_in(data, texts)}

    def hide(match: re.Match[str]) -> str:
        return f'"{MASK}"' if _text_of(match[0]) in secrets else match[0]

    return lambda line: redact(_ANY_STRING.sub(hide, line), MASK)


def _secrets_in(data: bytes, texts: set[str]) -> Iterator[str]:
    try:
        value = _leading_to(texts, _values_in(data))
        yield from _hidden(value, masked(value))
    except (StoreError, RecursionError):
        # A broken file has no structure to go by, so go by the names before the values.
        text = decode_text(data)
        for name, value in _FIELD.findall(text):
            if value and is_secret_name(_text_of(name)):
                yield _text_of(value)
        for body in _SECRET_MAP.findall(text):
            yield from (_text_of(value) for _, value in _FIELD.findall(body) if value)


def _leading_to(texts: set[str], value: Any) -> Any:
    """Return the part of a value that holds any of the texts, as masking all of it is slow."""
    if isinstance(value, dict):
        return {key: part for key, item in value.items() if (part := _leading_to(texts, item))}
    if isinstance(value, list):
        parts = [_leading_to(texts, item) for item in value]
        # A flag stays, because it tells whether the word after it is a secret.
        pairs = zip(parts, value, strict=True)
        return (
            [item if isinstance(item, str) else part for part, item in pairs] if any(parts) else []
        )
    return value if isinstance(value, str) and value in texts else None


def _values_in(data: bytes) -> Any:
    if not data.lstrip().startswith(b"{"):
        with suppress(ValueError):
            return tomllib.loads(decode_text(data))
    return loads(data)


def _hidden(value: Any, shown: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value, shown = list(value.values()), list(shown.values())
    if isinstance(value, list):
        for pair in zip(value, shown, strict=True):
            yield from _hidden(*pair)
    elif shown == MASK:
        yield str(value)


def _text_of(quoted: str) -> str:
    try:
        return str(json.loads(quoted, strict=False))
    except ValueError:
        return quoted.strip(quoted[0])
