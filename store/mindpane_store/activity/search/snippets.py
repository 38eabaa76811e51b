"""Find a request's terms in the text of a hit, and cut out the best place to show."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from mindpane_store.activity.search.documents import BETWEEN_MESSAGES, Text
from mindpane_store.activity.search.request import Term
from mindpane_store.activity.search.work import Call
from mindpane_store.text import tokens

Span = tuple[int, int]

_BEFORE, _LENGTH = 24, 180
_PLACES_TRIED = 6


class Snippet(NamedTuple):
    """`message` counts from the first of the text that was given."""

    text: str
    highlights: list[Span]
    message: int


def best(text: Text, terms: list[Term]) -> Snippet:
    """Return a snippet of the messages, or of the tool calls if they show more of the words."""

    def shown(found: Snippet) -> int:
        return sum(occurs(term, found.text) for term in words)

    words = [term for term in terms if not term.is_filter]
    said = snippet(text.messages, words)
    if not (text.work and terms) or (words and shown(said) == len(words)):
        return said
    filters = [] if words else terms
    calls = [
        (number, (call.text or call.tool).replace(BETWEEN_MESSAGES, " "))
        for number, made in enumerate(text.calls())
        for call in made
        if words or any(passes(call, term) for term in filters)
    ]
    if not calls:
        return said
    done = snippet(BETWEEN_MESSAGES.join(line for _, line in calls), words or filters)
    is_better = filters or shown(done) > shown(said)
    return done._replace(message=calls[done.message][0]) if is_better else said


def passes(call: Call, term: Term) -> bool:
    """Return True if the call matches a `file:`, `command:` or `tool:` filter."""
    if term.is_command:
        return occurs(term, tokens.composed(call.command))
    return any(tag.startswith(term.tag) for tag in call.tags())


def snippet(text: str, terms: list[Term]) -> Snippet:
    flat = tokens.folded(text).lower()
    places = [[start for start, _ in islice(_found(flat, t), _PLACES_TRIED)] for t in terms]
    if len(terms) > 1:
        together = _pattern(tuple(word for term in terms for word in term.words), "start")
        places.insert(0, [match.start() for match in islice(together.finditer(flat), 1)])

    def company(place: int) -> int:
        return sum(any(0 <= other - place < _LENGTH // 2 for other in found) for found in places)

    best = max((place for found in places for place in found), key=company, default=0)
    number = flat.count(BETWEEN_MESSAGES, 0, best)
    message = text.split(BETWEEN_MESSAGES)[number]
    best -= flat.rfind(BETWEEN_MESSAGES, 0, best) + 1
    shown = _window(message, tokens.unfolded_offsets(message, [best])[0])
    # Without its ellipses most text is ASCII, which is far quicker.
    return Snippet(shown, highlights(shown.replace("…", " "), terms), number)


def highlights(text: str, terms: list[Term]) -> list[Span]:
    flat = tokens.folded(text).lower()
    spans = sorted(span for term in terms for span in _found(flat, term, every_start=True))
    edges = tokens.unfolded_offsets(text, [n for start, end in spans for n in (start, end - 1)])
    return [(start, last + 1) for start, last in zip(edges[::2], edges[1::2], strict=True)]


def occurs(term: Term, text: str) -> bool:
    return any(_found(tokens.folded(text).lower(), term))


def _window(message: str, place: int) -> str:
    start = max(0, place - _BEFORE)
    if start and (gap := re.search(r"\s", message[start:place])):
        start += gap.end()
    shown = " ".join(message[start : start + _LENGTH].split())
    return ("…" if start else "") + shown + ("…" if start + _LENGTH < len(message) else "")


def _found(flat: str, term: Term, *, every_start: bool = False) -> Iterator[Span]:
    """Yield the spans of the term's closest kind of match: whole, prefix, part or typo."""
    ways = [] if every_start and term.is_open else [(term.words, "whole")]
    ways += [(term.words, "start"), (term.words, "within")] if term.is_open else []
    ways += [(term.parts, "start")] if term.parts else []
    ways += [(term.words, "near")] if term.has_typo else []
    for way in ways:
        pattern = _pattern(*way)
        if first := pattern.search(flat):
            return (match.span() for match in pattern.finditer(flat, first.start()))
    return iter(())


@lru_cache(maxsize=256)
def _pattern(phrase: tuple[str, ...], kind: str) -> re.Pattern[str]:
    first, *others = map(re.escape, phrase)
    if kind == "near":
        word = phrase[0]
        edits = [rf"{word[:n]}\w?{word[n]}?{word[n + 1 :]}" for n in range(len(word))]
        edits += [word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(len(word) - 1)]
        return re.compile("|".join(edits))
    # With the literal first and the look-behind second, the scan is many times quicker.
    start = first if kind == "within" else rf"{first}(?<![^\W_]{first})"
    return re.compile(r"[\W_]+".join([start, *others]) + (r"(?![^\W_])" if kind == "whole" else ""))
