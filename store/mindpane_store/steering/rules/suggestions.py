"""Find the instructions that the user keeps typing, which a rule or a command could save."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mindpane_store.agents.registry import with_instructions
from mindpane_store.steering.rules.delivery import LOADED, delivery
from mindpane_store.steering.rules.rules import Rule, Rules
from mindpane_store.text.masking import redact
from mindpane_store.text.quoting import one_line

_FEWEST_SESSIONS, _MOST_WORDS = 3, 40
_FEWEST_IN_A_RULE, _FEWEST_IN_A_REQUEST = 2, 3  # Telling words.
_SHARED = 0.75
_LEAD_IN = (
    r"(?:(?:ok(?:ay)?|no|yes|and|also|but|now|again|please|from now on"
    r"|remember(?: to)?|let['\u2019]s"
    r"|(?:can|could) (?:you|we))[,:]? )*"
)
_STANDING = re.compile(
    rf"(?i){_LEAD_IN}(?:you (?:should|must) |we )?"
    r"(?:always|never|do not|don['\u2019]?t|stop|avoid|prefer|make sure|use|keep)"
    r" (?!(?:worry|know|think|understand|care|mind|bother|going|it|that|this|them|option)\b)"
)
_REQUEST = re.compile(
    rf"(?i){_LEAD_IN}(?:run|review|check|write|update|create|add|commit|rebase|open|look|take|fix"
    r"|summari[sz]e|explain|answer|reply|respond|put|ask|leave|follow|name|format|test|show|give"
    r"|list|include|remove|read|only|be|push|make|sort|wrap|document|generate|prepare|deploy)\b"
)
_HABIT = re.compile(r"(?i)\b(?:remember|before|after|whenever|every|each|first|from now on)\b")
_SMALL_WORDS = {
    *("a", "an", "the", "to", "of", "in", "on", "for", "and", "is", "are", "it", "this", "that"),
    *("please", "can", "could", "you", "we", "i", "me", "our", "my", "ok", "okay", "now", "again"),
    *(
        "from",
        "also",
        "remember",
        "always",
        "make",
        "sure",
        "here",
        "do",
        "should",
        "must",
        "let",
        "s",
    ),
    *("t", "yes", "no", "but", "just", "instead", "at", "with", "all", "if", "be"),
}
_NEGATION = re.compile(r"(?i)\b(?:never|don['\u2019]?t|stop|avoid|instead of|rather than)\b")


class Quote(NamedTuple):
    session: str
    source: str
    message: int
    text: str


class Suggestion(NamedTuple):
    """Something that the user keeps saying. If a `rule` says it, `not_loaded_by` lack that rule."""

    text: str
    is_standing: bool
    quotes: list[Quote]
    rule: Rule | None
    not_loaded_by: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "sessions": [quote.session for quote in self.quotes],
            "rule": self.rule and {"path": self.rule.path, "line": self.rule.statement.line},
            "not_loaded_by": self.not_loaded_by,
            "fits": "rule" if self.is_standing else "command",
            "quotes": [quote._asdict() for quote in self.quotes],
        }


def suggest(rules: Rules) -> list[Suggestion]:
    groups: list[tuple[list[str], dict[str, Quote]]] = []
    seen = set()
    for row, place, time, prompt in rules.replaying(lambda replay: [*replay.prompts()]):
        if time and (time, prompt) in seen:  # A fork holds a copy.
            continue
        seen.add((time, prompt))
        for text in _instructions(prompt):
            words = _telling(text)
            group = next((quotes for first, quotes in groups if _is_alike(first, words)), None)
            if group is None:
                groups.append((words, group := {}))
            group.setdefault(row.id, Quote(row.id, row.source, place, redact(text)))
    often = ([*quotes.values()] for _, quotes in groups if len(quotes) >= _FEWEST_SESSIONS)
    written = rules.without_records()
    found = (_suggestion(rules, written, quotes) for quotes in often)
    return sorted(found, key=lambda one: (not one.is_standing, -len(one.quotes)))


def _instructions(prompt: str) -> Iterator[str]:
    """Yield the sentences that are orders, and say enough to be understood in another session."""
    if "```" in prompt or prompt.startswith(("/", "<")):
        return
    for text in map(one_line, re.split(r"(?<=[.!?])\s+|\n", prompt)):
        is_rule = _STANDING.match(text) and text[-1] != "?"
        fewest = _FEWEST_IN_A_RULE if is_rule else _FEWEST_IN_A_REQUEST
        if (is_rule or _REQUEST.match(text)) and fewest <= len(
            {*_telling(text)} - {"not"}
        ) <= _MOST_WORDS:
            yield text


def _telling(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+", _NEGATION.sub("not", text.lower()))
    return [word.removesuffix("s") for word in words if word not in _SMALL_WORDS]


def _is_alike(first: list[str], second: list[str]) -> bool:
    """The same words in another order may say the opposite, as in "use a, not b"."""
    shared = {*first} & {*second}
    is_in_order = [*dict.fromkeys(w for w in first if w in shared)] == [
        *dict.fromkeys(w for w in second if w in shared)
    ]
    is_close = len(shared) >= _SHARED * len({*first, *second})
    return (
        is_close and ("not" in first) == ("not" in second) and (is_in_order or "not" not in shared)
    )


def _suggestion(rules: Rules, written: list[Rule], quotes: list[Quote]) -> Suggestion:
    typed = min((quote.text for quote in quotes), key=len)
    text = re.sub(rf"(?i)^{_LEAD_IN}", "", typed)
    text, words = text[:1].upper() + text[1:].rstrip("?"), _telling(typed)

    def says_it(rule: Rule) -> bool:
        said = _telling(rule.statement.text)
        return len(said) <= 3 * len(words) and _is_alike(
            [w for w in said if w in words or w == "not"], words
        )

    rule = next(filter(says_it, written), None)
    kinds = sorted({quote.source for quote in quotes} & with_instructions().keys())
    missing = [
        k
        for k in kinds
        if rule and delivery(rules.instructions.loaded(k), {rule.statement.words}) != LOADED
    ]
    return Suggestion(
        text, bool(_STANDING.match(typed) or _HABIT.search(typed)), quotes, rule, missing
    )
