"""The difference between two versions, for people to read."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from mindpane_store.errors import StoreError
from mindpane_store.files.merge import differing_lines, shared_ends
from mindpane_store.text.masking import MASK, is_secret_name, masked, redact
from mindpane_store.text.parsing.encoding import decode_text, split_lines
from mindpane_store.text.parsing.json_parse import loads

_CONTEXT = 3
_MOST_COMPARED_LINES = 20_000  # The matcher is quadratic at worst.
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_ANY_STRING = re.compile(rf"{_STRING.pattern}|(?<!\w)'[^'\n]*'")  # TOML has both.
_FIELD = re.compile(rf"({_STRING.pattern})\s*(?::\s*({_STRING.pattern}))?")
_SECRET_MAP = re.compile(r'(?i)"(?:env|headers)"\s*:?\s*\{((?:"(?:[^"\\\n]|\\.)*+"|[^}])*+)')


def unified(old: bytes | None, new: bytes | None, *, hide_secrets: bool = False) -> str:
    """Hunks in the unified format. Lines are compared first, so a changed secret still shows."""
    whole = decode_text(old or b"")
    start, before, after = differing_lines(whole, decode_text(new or b""), _CONTEXT)
    lines = [*_hunks(split_lines(before), split_lines(after), whole.count("\n", 0, start))]
    shown = _masker(lines, old, new) if hide_secrets else str
    return "".join(shown(line.removesuffix("\n")) + "\n" for line in lines)


def without_secrets(data: bytes) -> str:
    lines = split_lines(decode_text(data))
    return "".join(map(_masker(lines, data), lines))


def _hunks(old: list[str], new: list[str], skipped: int) -> Iterator[str]:
    head, tail = (max(0, count - _CONTEXT) for count in shared_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    head += skipped
    for group in _groups(old, new):
        (_, start, _, begin, _), (_, _, stop, _, end) = group[0], group[-1]
        yield f"@@ -{_span(head + start, stop - start)} +{_span(head + begin, end - begin)} @@"
        for tag, start, stop, begin, end in group:
            yield from ((" " if tag == "equal" else "-") + line for line in old[start:stop])
            yield from ("+" + line for line in new[begin:end] if tag != "equal")


def _groups(old: list[str], new: list[str]) -> list[list[tuple[Any, int, int, int, int]]]:
    if min(len(old), len(new)) > _MOST_COMPARED_LINES:
        return [[("replace", 0, len(old), 0, len(new))]]
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 1000)
    return [list(group) for group in matcher.get_grouped_opcodes(_CONTEXT)]


def _span(start: int, length: int) -> str:
    return f"{start + bool(length)},{length}"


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
