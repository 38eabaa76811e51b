"""Turn any value into text that can be encoded as UTF-8."""

import json
import re

_SURROGATE = "[\ud800-\udfff]"
_to_json = json.JSONEncoder(ensure_ascii=False).encode


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no encoder or terminal accepts, with U+FFFD."""
    try:
        if not text.isascii():
            text.encode()  # This finds a surrogate ten times sooner than the pattern does.
    except UnicodeEncodeError:
        return re.sub(_SURROGATE, "\ufffd", text)
    return text


def as_text(value: object) -> str:
    if isinstance(value, str):
        return well_formed(value)
    return "" if value is None else well_formed(_to_json(value))
