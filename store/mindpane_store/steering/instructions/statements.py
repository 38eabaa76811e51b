"""Split an instruction file into its statements: bullets and short paragraphs."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from mindpane_store.text.parsing.front_matter import without_front_matter

_LONGEST_PARAGRAPH = 600


class Statement(NamedTuple):
    """The lines `line` to `end` of a file, counted from 1, with any code block that they lead to.

    `text` is on one line, without its bullet. `lead` is the heading or sentence that introduces it.
    """

    line: int
    end: int
    text: str
    heading: str
    lead: str
    code: str = ""

    @property
    def quote(self) -> str:
        """The text as it reads alone. One that leads to commands gets them, and its heading."""
        parts = dict.fromkeys([self.heading, self.text, "; ".join(self.code.strip().splitlines())])
        return (
            " ".join(": ".join(p.strip(":*") for p in parts if p).split())
            if self.code
            else self.text
        )

    @property
    def words(self) -> str:
        """The text in a form that is equal for two copies, whatever their emphasis and case."""
        return " ".join(re.sub(r"[*_]{2}|<!--.*?-->", "", self.text).lower().rstrip(". ").split())


class CodeBlock(NamedTuple):
    line: int
    language: str
    text: str


@lru_cache(maxsize=256)
def parse(text: str) -> tuple[list[Statement], list[CodeBlock]]:
    """Return a file's statements and its code blocks. A block under a bare heading is both."""
    body = without_front_matter(text)
    tokens = _parser().parse("\n" * (text.count("\n") - body.count("\n")) + body)
    found, blocks, heading, leads = list[Statement](), list[CodeBlock](), "", [""]
    for index, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        before = tokens[index - 1].type
        if token.type.endswith("list_open"):
            is_introduced = before == "paragraph_close" and found and found[-1].end >= start - 1
            leads.append(found[-1].text if is_introduced else leads[-1])
        elif token.type.endswith("list_close"):
            leads.pop()
        elif token.type == "inline" and before == "heading_open":
            heading = leads[0] = token.content
        elif token.type == "inline" and before == "paragraph_open":
            words = " ".join(token.content.split())
            if len(words) <= _LONGEST_PARAGRAPH or len(leads) > 1:
                found.append(Statement(start + 1, end, words, heading, leads[-1]))
        elif token.type in ("fence", "code_block"):
            first = start + 1 + (token.type == "fence")
            blocks.append(CodeBlock(first, token.info.strip().lower(), token.content))
            if before == "paragraph_close" and found and found[-1].end >= start - 1:
                found[-1] = found[-1]._replace(end=end, code=token.content)
            elif before == "heading_close":
                found.append(Statement(start + 1, end, heading, heading, heading, token.content))
    return found, blocks


def headings(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each heading's line, level and words."""
    body = without_front_matter(text)
    skipped, tokens = text.count("\n") - body.count("\n"), _parser().parse(body)
    for token, inline in pairwise(tokens):
        if token.type == "heading_open" and token.map:
            yield token.map[0] + 1 + skipped, int(token.tag[1]), inline.content


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")
