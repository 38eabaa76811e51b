"""Find keys and tokens in text, by the rules of Betterleaks and a few broad shapes.

One pass finds the keywords of all rules. A rule is compiled when its keyword is first met, and is
tried only on the word that holds it. So hundreds of rules cost about as much as one.
"""

import os
import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import orjson

from mindpane_store.text.rule import (
    API_KEY,
    ASSIGNED,
    BEARER,
    GENERIC,
    IN_COMMAND,
    IN_HEADER,
    IN_URL,
    PASSWORD,
    PRIVATE_KEY,
    Rule,
)

ERASED = "[erased]"

_WORD = (string.ascii_letters + string.digits + "_.~:/+-").encode()
_LONGEST_LEAD, _LONGEST_MATCH = 200, 16_384
# Where the next field or record of JSON starts, however deeply that JSON is escaped.
_NEXT_FIELD = rb"""(?:,|\}\r?\n)[\s\\{\[]{0,80}"[^"\s]{1,80}"[ ]?:"""
# What follows "token" in `"input_tokens":12,`. A log has several for each reply.
_COUNT = re.compile(rb's": ?\d{1,9}[,}]')
_FIELD_END = re.compile(_NEXT_FIELD)
_ITEM_END = re.compile(_NEXT_FIELD + rb"""|(?<="),\\*\"""")


class Match(NamedTuple):
    start: int
    end: int
    rule: Rule


def _broad(kind: str, keywords: str, pattern: str) -> Rule:
    return Rule(kind, keywords.split(), pattern, is_broad=True)


_VALUE = (
    r"""\\?["']?[ \t]{0,3}[:=][ \t]{0,3}\\?["']?(?!\$\{|\[redacted|\[erased)([^\s"'\\&,;]{6,})"""
)
# The rules know whole keys of known makers. These are for a key that is cut short or newer than
# they are, and for a password, which has no shape of its own.
_BROAD = (
    _broad(
        PRIVATE_KEY,
        "-----begin",
        r"(?s:(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)))",
    ),
    _broad(API_KEY, "sk- sk_ pk- pk_ rk- rk_", r"\b([spr]k[-_](?=[\w-]{0,200}[\dA-Z])[\w-]{16,})"),
    _broad(
        API_KEY,
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hf_ npm_ pypi- aiza",
        r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza)[\w-]{16,})",
    ),
    _broad("aws-access-token", "akia asia", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    _broad("age-secret-key", "age-secret-key-1", r"\b(AGE-SECRET-KEY-1\w+)"),
    _broad("jwt", "eyj", r"(?<![\w-])(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,})"),
    _broad(BEARER, "bearer", r"\b[Bb]earer ([\w.~+/=-]{12,})"),
    _broad(IN_URL, "://", r'://[^\s/:@"]{0,200}:(?!\$\{|\[erased)([^\s/@"]{1,500})(?=@)'),
    _broad(PASSWORD, "passw", rf"(?i:passw(?:or)?d){_VALUE}"),
    _broad(
        ASSIGNED, "key token secret", rf"(?i:(?:api|access|account)[_-]?key|token|secret){_VALUE}"
    ),
    _broad(ASSIGNED, "key= sig= auth=", r"""(?<=[?&])(?i:key|sig|auth)=(?!\$\{)([^\s"'&]{6,})"""),
)


class _Table(NamedTuple):
    rules: list[Rule]
    by_keyword: list[list[int]]
    find_keywords: Callable[[bytes, bool], list[tuple[int, int, int]]]


@cache
def _table() -> _Table:
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    from mindpane_store.text.password_rules import RULES

    with open(os.path.join(os.path.dirname(__file__), "betterleaks/rules.json"), "rb") as file:
        rules = [*(Rule(*row) for row in orjson.loads(file.read())["rules"]), *_BROAD, *RULES]
    users: dict[bytes, list[int]] = {}
    for number, rule in enumerate(rules):
        for keyword in rule.keywords:
            users.setdefault(keyword.lower().encode(), []).append(number)
    finder = BytesAhoCorasick(users, implementation=Implementation.DFA)
    return _Table(rules, [*users.values()], finder.find_matches_as_indexes)


def vagueness(kind: str) -> int:
    """Rank how vague a kind of secret is. A kind that names its vendor is 0."""
    vague = API_KEY, BEARER, IN_HEADER, IN_URL, IN_COMMAND, PASSWORD, ASSIGNED, GENERIC
    return 1 + vague.index(kind) if kind in vague else 0


@cache
def compiled(pattern: str) -> re.Pattern[bytes]:
    """Compile a rule to match inside a word, or else to consume the part that was tried."""
    lead = rf"[\w.~:/+-]{{0,{_LONGEST_LEAD}}}"
    return re.compile(f"{lead}?({pattern})|{lead}".encode())


def matches(data: bytes) -> Iterator[Match]:
    """Yield every match of every rule, real or not. Matches may overlap."""
    rules, by_keyword, find_keywords = _table()
    # These end in a letter, which would hide the start of a key that follows.
    data = re.sub(rb"\\[nt]", rb"\\ ", data)
    if b"\x1b" in data:
        data = re.sub(rb"\x1b\[[\d;]*[mK]", lambda code: b" " * len(code[0]), data)
    tried: dict[int, int] = {}
    for keyword, at, end in find_keywords(data.lower(), True):
        if _COUNT.match(data, end):
            continue
        lead = max(0, at - _LONGEST_LEAD)
        word = lead + len(data[lead:at].rstrip(_WORD))
        for number in by_keyword[keyword]:
            while (start := max(word, tried.get(number, 0))) <= at:
                rule = rules[number]
                found = _match_in_field(rule, data, start)
                tried[number] = max(found.end() + (found.lastindex is None), start + 1)
                if found.lastindex:
                    groups = range(1 + rule.group, found.re.groups + 1)
                    yield Match(*found.span(next((g for g in groups if found[g]), 1)), rule)


def _match_in_field(rule: Rule, data: bytes, start: int) -> re.Match[bytes]:
    """Try a rule at `start`, without letting it run on into the next field of JSON."""
    pattern = compiled(rule.pattern)
    found = pattern.match(data, start, start + _LONGEST_MATCH)
    if found and found.lastindex:
        # A command's words and a private key's lines may be the items of one list.
        ends = _FIELD_END if rule.is_positional or rule.kind == PRIVATE_KEY else _ITEM_END
        end = ends.search(data, found.start(1), found.end() + _LONGEST_LEAD)
        if end and end.start() < found.end():
            found = pattern.match(data, start, end.start())
    assert found
    return found
