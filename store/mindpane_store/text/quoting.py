"""Put outside text in a document for a model, where it must not pose as a heading or a turn.

Mask secrets first: a rule that spans lines no longer matches once they are marked.
"""

import json
import re

_MARK = "> "
_INVISIBLE = r"[\s\x00-\x1f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
_STRUCTURE = re.compile(
    rf"{_INVISIBLE}*(?:[#<\[]|```|~~~|[-=]+\s*$)"
    r"|[\W_]*(?:user|human|assistant|system|developer|tool)[\W_]*[:\uff1a]",
    re.IGNORECASE,
)
_UNESCAPED_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def one_line(text: str) -> str:
    """Join the lines of a title, a name or a path."""
    return " ".join(text.split())


def quoted(text: str) -> str:
    """Mark every line as a quotation, whatever kind of line break starts it."""
    return "\n".join(_MARK + line if line else ">" for line in text.splitlines())


def labelled(label: str, text: str) -> str:
    """Put the first line after `label`, such as "User: ", and quote the others."""
    return label + quoted(text)[1:].removeprefix(" ")


def defused(text: str) -> str:
    """Quote just the lines that look like a heading, a fence, a tag or a speaker's label."""
    return "\n".join(_MARK + line if is_structure(line) else line for line in text.splitlines())


def is_structure(line: str) -> bool:
    return not line.startswith(">") and bool(_STRUCTURE.match(line))


def json_line(value: object) -> str:
    """Return JSON in which no kind of line break is left unescaped."""
    return json.dumps(value, ensure_ascii=False).translate(_UNESCAPED_BREAKS)
