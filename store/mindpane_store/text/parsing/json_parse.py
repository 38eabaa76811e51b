"""Parse JSON as people save it: any encoding, comments, trailing commas."""

import json
import math
import re
import sys
from pathlib import Path
from typing import Any

import orjson

from mindpane_store.errors import BrokenFileError
from mindpane_store.limits import MAX_NESTING
from mindpane_store.text.parsing.encoding import detect_encoding
from mindpane_store.text.unicode import well_formed

DECODER = json.JSONDecoder(strict=False)

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+(?:"|\\?\Z)'
# JSON that was pasted from a chat brings its code fence, which counts as a comment.
_COMMENT = rf"(?s){_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z)|```[A-Za-z5]*|[\0\x1a]++(?=\s*\Z))"
_LAST_COMMA = rf"(?s){_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])"
_NUMBER = rf"(?s){_STRING}|(-?\d[\d.eE+-]*)"
_FENCE = r"(?m)^[ \t]*```[A-Za-z5]*|```(?=\s*\Z)"
_HALF_PAIR = r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][\da-f]{2}"
_DIGITS_TO_ZERO = bytes(48 if 48 <= byte <= 57 else 46 if byte == 46 else 32 for byte in range(256))
_BEYOND_64_BITS = b" " + b"0" * 19  # Digits after a decimal point do not count.


def blank_extras(text: str, *, commas: bool = True) -> str:
    """Overwrite comments and trailing commas with spaces, so that positions stay true."""

    def blank(match: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0]

    text = re.sub(_COMMENT, blank, text)
    return re.sub(_LAST_COMMA, blank, text) if commas else text


def loads(data: bytes, path: Path | None = None, *, exact: bool = True) -> Any:
    """Parse a whole file. With `exact=False`, huge integers may come back as floats."""
    if not exact or _BEYOND_64_BITS not in b" " + data.translate(_DIGITS_TO_ZERO):
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    return loads_text(detect_encoding(data).decode(data), path)


def loads_text(text: str, path: Path | None) -> Any:
    """Parse JSON5, which takes in JSON with comments, trailing commas, `NaN` and huge integers."""
    import pyjson5

    source = re.sub(_FENCE, "", text) if "```" in text else text
    source = re.sub(_HALF_PAIR, lambda escape: escape[1] or "\ufffd", source)
    try:
        return pyjson5.decode(source.rstrip(" \t\r\n\0\x1a"), maxdepth=MAX_NESTING)
    except pyjson5.Json5NestingTooDeep:
        raise too_deep(path) from None
    except pyjson5.Json5Exception:
        raise _syntax_error(text, path) from None


def _syntax_error(text: str, path: Path | None) -> BrokenFileError:
    """Describe broken JSON in the standard library's words, as pyjson5 names no line or column."""
    try:
        json.loads(text := blank_extras(text), parse_int=float)
        number = next((n for n in re.finditer(_NUMBER, text) if n[1] and _is_huge(n[1])), None)
        raise json.JSONDecodeError("a number is too large", text, number.start() if number else 0)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        problem = problem[0].lower() + problem[1:] if text.strip() else "the file is empty"
        return BrokenFileError(problem, path, error.lineno, error.colno)
    except RecursionError:
        return too_deep(path)


def _is_huge(number: str) -> bool:
    if number.lstrip("-").isdigit():
        return len(number.lstrip("-")) > sys.get_int_max_str_digits()
    return math.isinf(float(number))


def json_or(text: str | bytes, default: Any = None) -> Any:
    """Parse strict JSON, or return `default` if the text is not that."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return default


def too_deep(path: Path | None) -> BrokenFileError:
    return BrokenFileError(f"values are nested more than {MAX_NESTING} deep", path)


def well_formed_json(value: Any, depth: int = 0) -> Any:
    """Copy a JSON value, with U+FFFD in place of lone surrogates."""
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict | list) and depth >= MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        return {well_formed(key): well_formed_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [well_formed_json(item, depth + 1) for item in value]
    return value
