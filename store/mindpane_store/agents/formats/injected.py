"""Remove the tagged blocks of context that agents add to a user's prompt."""

import re
from collections.abc import Collection

_OPENING = re.compile(r"\s*<([\w:-]+)(?:\s[^<>]{0,500})?>")
_CLOSING = re.compile(r"</([\w:-]+)>\s*\Z")


def tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def without_blocks(text: str, tags: Collection[str]) -> str:
    """Take these blocks from the start and the end. One amid the user's words is theirs."""
    while (opening := _OPENING.match(text)) and opening[1] in tags:
        _, found, rest = text.partition(f"</{opening[1]}>")
        if not found:
            break
        text = rest.lstrip()
    while (closing := _CLOSING.search(text[-100:])) and closing[1] in tags:
        rest, found, _ = text.rpartition(f"\n<{closing[1]}>")
        if not found:
            break
        text = rest.rstrip()
    return text
