"""Parse a query into terms and filters. Any text is a valid query."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.search.periods import periods
from mindpane_store.activity.search.work import tag
from mindpane_store.errors import InvalidValueError
from mindpane_store.text import tokens
from mindpane_store.text.parsing.dates import parse_time
from mindpane_store.text.unicode import well_formed

_MOST_TERMS = 24
_LONGEST_TEXT = 2000
_FILTER = re.compile(
    r'(?i)(?<!\S)(source|project|model|after|since|before|file|command|tool|commit|on):(?!//)(?:"([^"]+)"|(\S+))'
)
_SPANS = {"h": 3600, "d": 86_400, "w": 604_800}

When = str | float | datetime


class Term(NamedTuple):
    """Words that must stand together. With `is_open`, the last may be the start of a word."""

    words: tuple[str, ...]
    is_open: bool
    parts: tuple[str, ...] = ()  # The words of an identifier, which also match when apart.
    has_typo: bool = False
    # From a filter on the work: how the tag of a file or tool starts, or that this is a command.
    tag: str = ""
    is_command: bool = False

    @property
    def is_filter(self) -> bool:
        return self.is_command or bool(self.tag)

    @property
    def allows_typo(self) -> bool:
        word = self.words[0]
        return self.is_open and len(self.words) == 1 and len(word) >= 4 and word.isalpha()


class Request(NamedTuple):
    terms: list[Term]
    filters: Filters
    text: str  # What was typed, less the filters.
    commit: str = ""


def parse(text: str, given: Filters) -> Request:
    """Parse a query. Its filters, such as `source:claude`, apply where `given` sets none."""
    typed: dict[str, str | float] = {}
    work: list[Term] = []

    def take(match: re.Match[str]) -> str:
        name, value = match[1].lower().replace("since", "after"), match[2] or match[3]
        if name in ("file", "command", "tool"):
            words, is_command = tuple(tokens.words(value)), name == "command"
            start = "" if is_command else tag(name, value)
            work.extend([Term(words, False, tag=start, is_command=is_command)] if words else [])
            return " " if words else match[0]
        try:
            if name == "on":
                typed["after"], typed["started_before"] = day_of(value)
            else:
                typed[name] = seconds(value) if name in ("after", "before") else value
        except InvalidValueError:
            return match[0]
        return " "

    text = _FILTER.sub(take, well_formed(text[:_LONGEST_TEXT]))
    commit = str(typed.pop("commit", ""))
    unset = {name: value for name, value in typed.items() if getattr(given, name) is None}
    filters = given._replace(**unset)  # type: ignore[arg-type]
    return Request([*work, *_terms(text)][:_MOST_TERMS], filters, text.strip(), commit)


def filters_alone(text: str, given: Filters) -> Filters | None:
    """Return a query's filters if it has no words to search for, or else None."""
    request = parse(text, given)
    return None if request.terms or request.text or request.commit else request.filters


def with_day_filter(text: str) -> str:
    """Turn a query whose only word names a day, as `tuesday` does, into the filter `on:DAY`."""
    word = parse(text, Filters()).text
    if re.fullmatch(r"(?i)[a-z]{2,6}day|\d{4}-\d\d-\d\d", word):
        with suppress(InvalidValueError):
            day_of(word)
            return re.sub(rf"(?<!\S){word}(?!\S)", f"on:{word}", text)
    return text


def day_of(text: str) -> tuple[float, float]:
    """Return the start and end of a day such as `2026-03-01`, `tuesday` or `yesterday`."""
    today = date.today()
    if text.lower() == f"{today:%A}".lower():
        text = "today"
    spans, rest = periods(f"on {text}", today)
    if not spans or rest.strip() not in ("", "on"):
        raise InvalidValueError(f"{text!r} is no day", "Write it as 2026-03-01, or as tuesday.")
    return next((span for span in spans if span[0] <= time.time()), spans[0])


def seconds(when: When) -> float:
    """Convert a time, a date or a span back from now, such as `7d`, to Unix seconds."""
    if isinstance(when, str) and (span := re.fullmatch(r"(\d{1,6})([hdw])", when.lower())):
        return time.time() - int(span[1]) * _SPANS[span[2]]
    try:
        if moment := parse_time(when, datetime.now().astimezone().tzinfo or UTC):
            return moment.timestamp()
        cause = "the date is empty"
    except (ValueError, OverflowError) as error:
        cause = str(error)
    raise InvalidValueError(cause, "A span back from now, such as 12h, 7d or 2w, also works.")


def _terms(text: str) -> list[Term]:
    terms: list[Term] = []
    pieces = re.split('["“”]', tokens.composed(text))
    for number, piece in enumerate(pieces):
        if number % 2 == 0:
            terms += (term for chunk in piece.split() for term in _unquoted(chunk))
        elif phrase := tokens.words(piece):
            terms.append(Term(tuple(phrase), is_open=number == len(pieces) - 1))
    return list(dict.fromkeys(terms))


def _unquoted(chunk: str) -> list[Term]:
    """Make a term of each word, and one term of each run of CJK characters."""
    terms: list[Term] = []
    identifiers = {word.lower(): word for word in re.findall(r"[A-Za-z0-9]+", chunk)}
    for word in tokens.words(chunk):
        if not tokens.is_unspaced(word[0]):
            parts = tokens.split_identifier(identifiers.get(word, word))
            terms.append(Term((word,), True, tuple(parts) if len(parts) > 1 else ()))
        elif terms and not terms[-1].is_open:
            terms[-1] = Term((*terms[-1].words, word), False)
        else:
            terms.append(Term((word,), False))
    return terms
