"""Find a text in a transcript, also in what is folded."""

import re
from collections.abc import Iterable, Iterator

from rich.style import Style
from textual.strip import Strip

from mindpane.widgets.message_block import PAGE, MessageBlock
from mindpane.widgets.painter import restyled

MatchPage = tuple[int, int]  # A message, and the page at which it shows a match.

_FOUND, _CURRENT = Style(underline=True, bold=True), Style(reverse=True, bold=True)


def pattern_of(text: str) -> re.Pattern[str]:
    return re.compile(re.escape(text), re.IGNORECASE)


def places(blocks: Iterable[MessageBlock], pattern: re.Pattern[str]) -> list[MatchPage]:
    return [(n, page) for n, block in enumerate(blocks) for page in _pages(block, pattern)]


def _pages(block: MessageBlock, pattern: re.Pattern[str]) -> list[int]:
    said, *folded = (set(_pages_of(text, pattern)) for text in block.texts())
    pages = sorted(said.union(*folded))
    return [0] if pages == [1] and not any(folded) else pages


def _pages_of(text: str, pattern: re.Pattern[str]) -> Iterator[int]:
    page = 0
    while match := pattern.search(text, page * PAGE):
        yield (page := match.start() // PAGE + 1)


def marked(line: Strip, pattern: re.Pattern[str], *, is_current: bool) -> Strip:
    for match in pattern.finditer(line.text):
        line = restyled(line, *match.span(), _CURRENT if is_current else _FOUND)
    return line
