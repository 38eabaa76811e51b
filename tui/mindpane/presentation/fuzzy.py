"""Score how well some typed words match a name.

Textual's matcher tries every placing of the letters, which takes seconds on a long title.
"""

import re
from functools import lru_cache

Spans = list[tuple[int, int]]
_AT_A_WORD, _WITHIN, _SCATTERED = 4, 2, 1
_WIDEST_GAP = 5


@lru_cache(maxsize=32)
def _patterns(word: str) -> list[tuple[int, re.Pattern[str]]]:
    """Return the ways to match a word, best first.

    A gap cannot hold the next letter, so a search never backtracks far.
    """
    whole, (first, *rest) = f"({re.escape(word)})", map(re.escape, word)
    scattered = f"({first})" + "".join(f"[^{c}]{{0,{_WIDEST_GAP}}}+({c})" for c in rest)
    starts = r"(?<![^\W_])"
    forms = (_AT_A_WORD, starts + whole), (_WITHIN, whole), (_SCATTERED, starts + scattered)
    return [(worth, re.compile(form, re.IGNORECASE)) for worth, form in forms]


def has_words(text: str, query: str) -> bool:
    """Return True if the text holds every word of the query, in any case."""
    return all(word in text.casefold() for word in query.casefold().split())


def score(query: str, name: str) -> tuple[int, Spans] | None:
    """Return a score, higher for better, and the spans that matched; None unless all words do."""
    total, spans = 0, Spans()
    for word in query.split():
        for worth, pattern in _patterns(word):
            if found := pattern.search(name):
                total += worth + (word.casefold() == name.lstrip("/").casefold())
                spans += (found.span(group) for group in range(1, pattern.groups + 1))
                break
        else:
            return None
    return total, spans
