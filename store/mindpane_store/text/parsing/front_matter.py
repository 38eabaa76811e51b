"""The YAML at the top of a skill, a rule or a command."""

import re
from typing import Any

from mindpane_store.errors import BrokenFileError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(|.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# A top-level value that is neither a block nor wholly in quotes.
_BARE_VALUE = re.compile(r"""^([\w-]+)[ \t]*:[ \t]*+(?!$|[|>]|(["']).*\2[ \t]*$)""", re.MULTILINE)


def without_front_matter(text: str) -> str:
    match = _FRONT_MATTER.match(text)
    return text[match.end() :] if match else text


def front_matter(text: str) -> dict[str, Any]:
    """Parse the front matter into fields with lower-case names. `1.10` and `no` stay strings."""
    if not (match := _FRONT_MATTER.match(text)):
        return {}
    import yaml

    try:
        found = yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        try:
            # Agents accept "description: Use when: ...", so such values are read as folded blocks.
            found = yaml.load(_BARE_VALUE.sub(r"\1: >-\n ", match[1]), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            cause = getattr(error, "problem", None) or "it cannot be read"
            mark, first = getattr(error, "problem_mark", None), text.count("\n", 0, match.start(1))
            line = first + 1 + min(mark.line if mark else 0, match[1].count("\n") - 1)
            raise BrokenFileError(f"its front matter is not YAML ({cause})", None, line) from None
    return {str(k).lower(): v for k, v in found.items()} if isinstance(found, dict) else {}
