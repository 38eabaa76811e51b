"""Find the `@path` imports in an instruction file, as agents do."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FILE_NAME = re.compile(r"(?i)^(\.\.?|~)/|\.(mdx?|mdc|markdown|txt|rst|json|ya?ml|toml)\W*$")


class Imports(NamedTuple):
    """How an agent follows `@file` imports.

    `find` gives each import's line and name, and `refusal` says why one is not followed. With
    `repeats`, a file is loaded each time that it is named, except inside itself; `repeats_top`
    lifts that exception for the first file. With `sees_links`, names start at a link's target.
    """

    find: Callable[[str], list[tuple[int, str]]]
    depth: int
    refusal: Callable[[Path], str]
    repeats: bool = False
    repeats_top: bool = False
    sees_links: bool = False


def looks_like_a_file(name: str) -> bool:
    """Return True if an `@name` seems meant as a file, unlike `@alice` or `@types/node`."""
    return bool(_FILE_NAME.search(name))


def outside_backticks(text: str) -> list[tuple[int, str]]:
    found = re.finditer(r"(`++)(?s:.*?)\1|(?<!\S)@([./A-Za-z][^\s]*)", text) if "@" in text else ()
    return [(text.count("\n", 0, match.start()) + 1, match[2]) for match in found if match[2]]


@lru_cache(maxsize=64)
def in_prose(text: str) -> list[tuple[int, str]]:
    """Find the imports in Markdown text that are outside code and comments."""
    return [
        (line, name.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)"))
        for line, token in (spans(text) if "@" in text else ())
        if token.type == "text"
        for name in re.findall(r"(?<!\S)@((?:~/|[\w./-])(?:\\ |[^\s\\])*)", token.content)
    ]


def spans(text: str) -> Iterator[tuple[int, "Token"]]:
    """Yield each inline piece of each paragraph or heading, with its line number."""
    for block in _markdown().parse(text):
        line = block.map[0] + 1 if block.map else 1
        for token in block.children or ():
            yield line, token
            line += token.type.endswith("break") + token.content.count("\n")


def without_comments(text: str) -> str:
    """Remove the HTML comments that stand on lines of their own, outside code."""
    if "<!--" not in text:
        return text
    lines = text.split("\n")
    for block in reversed(_markdown().parse(text)):
        if block.type == "html_block" and block.map and not block.level:
            rest, count = re.subn(r"(?s)<!--.*?-->", "", block.content)
            if count and block.content.lstrip().startswith("<!--"):
                lines[slice(*block.map)] = [rest.strip()] if rest.strip() else []
    return "\n".join(lines)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt()
