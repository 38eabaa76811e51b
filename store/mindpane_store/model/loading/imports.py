"""`@path` in an instruction file, as the agents that follow it find it."""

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
    """`find` gives each import's line and name. `refusal` says why the agent will not follow one.

    With `repeats`, a file is loaded each time that it is named, but for inside itself; with
    `repeats_top`, the first file even there. With `sees_links`, a name starts at a link's target.
    """

    find: Callable[[str], list[tuple[int, str]]]
    depth: int
    refusal: Callable[[Path], str]
    repeats: bool = False
    repeats_top: bool = False
    sees_links: bool = False


def looks_like_a_file(name: str) -> bool:
    """`@alice` and `@types/node` name no file, and are not meant to."""
    return bool(_FILE_NAME.search(name))


def outside_backticks(text: str) -> list[tuple[int, str]]:
    found = re.finditer(r"(`++)(?s:.*?)\1|(?<!\S)@([./A-Za-z][^\s]*)", text) if "@" in text else ()
    return [(text.count("\n", 0, match.start()) + 1, match[2]) for match in found if match[2]]


@lru_cache(maxsize=64)
def in_prose(text: str) -> list[tuple[int, str]]:
    """Outside code and comments, as Markdown is parsed."""
    return [
        (line, name.partition("#")[0].replace("\\ ", " ").rstrip(".,;:!?)"))
        for line, token in (spans(text) if "@" in text else ())
        if token.type == "text"
        for name in re.findall(r"(?<!\S)@((?:~/|[\w./-])(?:\\ |[^\s\\])*)", token.content)
    ]


def spans(text: str) -> Iterator[tuple[int, "Token"]]:
    """Each piece of each paragraph or heading, with its line."""
    for block in _markdown().parse(text):
        line = block.map[0] + 1 if block.map else 1
        for token in block.children or ():
            yield line, token
            line += token.type.endswith("break") + token.content.count("\n")


def without_comments(text: str) -> str:
    """Less the HTML comments that stand on lines of their own, outside code."""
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
