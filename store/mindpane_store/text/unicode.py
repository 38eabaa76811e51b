"""Turn any value into text that can be encoded as UTF-8."""

import json
import re

_SURROGATE = "[\ud800-\udfff]"


def well_formed(text: str) -> str:
    """Replace lone surrogates, which no encoder or terminal accepts, with U+FFFD."""
    return text if text.isascii() else re.sub(_SURROGATE, "\ufffd", text)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return well_formed(value)
    return "" if value is None else well_formed(json.dumps(value, ensure_ascii=False))
