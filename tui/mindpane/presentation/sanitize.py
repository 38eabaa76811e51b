"""Outside text passes through here on its way to a terminal."""

import re

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def _picture(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code in (0x85, 0x2028, 0x2029):
        return "\n"
    return chr(0x2400 + code) if code < 0x20 else "\u2421" if code == 0x7F else "\ufffd"


def sanitize(text: str) -> str:
    """Replace control characters with visible symbols, as ␛ for ESC. Tabs and line feeds stay."""
    return _CONTROL.sub(_picture, text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 400) -> str:
    line = " ".join(sanitize(text[: limit * 2]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"
