"""Tell a real key from a placeholder, a hash, a name in code or a piece of an image."""

import math
import re
from collections import Counter
from typing import NamedTuple

from mindpane_store.text import rule as kinds
from mindpane_store.text.secret_rules import Match, matches, vagueness

_PLACEHOLDER = (
    rb"(?i)example|your|xxxx|\*\*\*|\.\.\.|dummy|placeholder|redacted|erased|change.?(me|it)"
    rb"|abcdefgh|12345678|000000|[-_](fake|here)\b"
)
_CODE = rb"[][(){}<>`|,]|^[$%/~]|^\W*$|://|\?\?\?|^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$"
_NAME = rb"_*[A-Z][A-Z0-9]{0,15}(_[A-Z0-9]{1,15})+|[a-z]+([-_.]([a-z]{2,12}|v?\d{1,4}))+"
_UUID = rb"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_HASH = rb"(?i)^[0-9a-f]+$|^(sha\d+|md5)[-:=]"
_WORDS = rb"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])"
_UNSPEAKABLE = rb"(?i)[^aeiouy]{4}|^[^aeiouy]*$|q[^u]|[jxz][^aeiouyt]|[^aeiouyn][jxz]"
_USUAL_PASSWORD = rb"(?i)(my|test|some|super|the|db)?[-_]?(pass(w[o0]r?d)?|secret|admin|test)\d*!?"
# What the generic rule takes for the name of a secret, and is not.
_OTHER_NAME = (
    rb"(?i)(author|public|pub_?key|(cache|idempotency|primary|foreign|sort)[-_]?key|rapid|capital"
    rb"|(id|hash|sha\d*|signature|name|version|file|path|ur[il]|fingerprint)s?\W*$)"
)
_PAGE_TOKEN = rb"(?i)(page|next|continuation|sync|csrf|xsrf)[-_]?token\W*$"
# A CI cache's key: by the words before it, or as a name with a system or a digest in it.
_CACHE_LINE = rb"(?i)(cach|restor).*(?<![\w-])(\w+-)?(?<!api-)(?<!api )keys?\W*$"
_CACHE_KEY = (
    rb"(?i)(^|-)(linux|macos|darwin|windows|ubuntu|x64|arm64|deps|dependencies|cache)-"
    rb"|^([a-z][a-z\d._]{0,15}-){2,}[0-9a-f]{40,64}$"
)
_REFERENCE = rb"^[$%]\w+%?$|\$[({]|^[/~.]*/|^\W*$|://|^<.*>$|^[A-Z]+(_[A-Z]+)*$|^\w+(\.\w+)*[(\[]"
_SHORTEST_POSITIONAL = 6
_BASE64_RUN = 64


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def real_secrets(data: bytes) -> list[Secret]:
    """Return the real secrets in order. Where rules overlap, the one that names a vendor wins."""
    found: list[Secret] = []
    candidates = (_trimmed(data, match) for match in matches(data))
    real = (match for match in candidates if is_real(data, match))
    last = None
    for match in sorted(real, key=lambda match: (match.start, _rank(match))):
        if last and match.start < last.end:
            if _rank(match) >= _rank(last):
                continue
            found.pop()
        found.append(Secret(match.start, match.end, match.rule.kind))
        last = match
    return found


def is_real(data: bytes, match: Match) -> bool:
    start, end, rule = match
    value = data[start:end]
    if rule.kind == kinds.PRIVATE_KEY:
        return bool(re.search(rb"[\w+/]{40}", value))
    if re.search(_PLACEHOLDER, value) or data.startswith((b"...", "…".encode()), end):
        return False
    if _entropy(value) < rule.entropy or _is_in_base64(data, start, end):
        return False
    if rule.is_positional and rule.kind != kinds.ASSIGNED:
        return _is_password(value, is_argument=rule.kind == kinds.IN_COMMAND)
    if not rule.is_broad and rule.kind != kinds.GENERIC:
        return not _is_words(value, 0.75)
    return rule.kind == "jwt" or (not re.search(_CODE, value) and _is_likely(data, match))


def _is_password(value: bytes, *, is_argument: bool) -> bool:
    """Return True unless a value in a password's place is a reference or a stand-in for one."""
    if len(value) < _SHORTEST_POSITIONAL or re.search(_REFERENCE, value):
        return False
    is_a_name = re.fullmatch(rb"[A-Za-z_.:,-]+", value) and _is_words(value, 0.5)
    is_passphrase = is_argument and len(value) >= 12 and not re.search(rb"(?i)pass|secret", value)
    return not re.fullmatch(_USUAL_PASSWORD, value) and (is_passphrase or not is_a_name)


def _is_likely(data: bytes, match: Match) -> bool:
    """Return True if a value that was matched only by its context or prefix looks real."""
    value, kind = data[match.start : match.end], match.rule.kind
    if kind in (kinds.PASSWORD, kinds.IN_URL):
        is_usual = re.fullmatch(_USUAL_PASSWORD, value) or (value.isdigit() and len(value) < 8)
        is_a_name = re.fullmatch(rb"[A-Za-z_.:-]+", value) and _is_words(value, 0.5)
        return len(value) >= 8 and not is_usual and not is_a_name
    if len(value) < 16 or _entropy(value) < 3 or value.isdigit() or re.search(_UUID, value):
        return False
    if re.fullmatch(_NAME, value):
        return False
    before = data[max(0, match.start - 40) : match.start].rpartition(b"\n")[2]
    if value.startswith((b"pk_", b"pk-")) or re.search(_PAGE_TOKEN, before):
        return False
    if kind == kinds.GENERIC and (
        re.search(_HASH, value)
        or re.search(_OTHER_NAME, before)
        or re.search(_CACHE_KEY, value)
        or re.search(_CACHE_LINE, data[max(0, match.start - 120) : match.start])
        or not re.search(rb"[:=][\s\"'`>]*$", before)
        or not re.search(rb"\d", value)
    ):
        return False
    return not _is_words(value, 0.5)


def _rank(match: Match) -> tuple[int, bool, bool]:
    return vagueness(match.rule.kind), match.rule.is_broad, not match.rule.is_positional


def _trimmed(data: bytes, match: Match) -> Match:
    """Fit a match to the whole key without closing punctuation, so that all rules agree on it."""
    start, end, rule = match
    if rule.is_positional:
        return match
    if rule.kind == kinds.PRIVATE_KEY:
        block = re.match(rb"(?s).*KEY( BLOCK)?-----(?<=.{100})|[\w\s+/=-]*[\w=]", data[start:end])
        return Match(start, start + (block.end() if block else 0), rule)
    end += len(re.split(rb"[^\w-]", data[end : end + 500], maxsplit=1)[0])
    value = data[start:end].lstrip(b"`")
    kept = value if value.endswith(b"...") else value.rstrip(b".`")
    return Match(end - len(value), end - len(value) + len(kept), rule)


def _entropy(value: bytes) -> float:
    return -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values())


def _is_words(value: bytes, share: float) -> bool:
    """Return True if at least `share` of a value is pronounceable, as a name is."""
    words = (word for word in re.findall(_WORDS, value) if not re.search(_UNSPEAKABLE, word))
    return sum(map(len, words)) > share * len(re.sub(rb"[\W_]", b"", value))


def _is_in_base64(data: bytes, start: int, end: int) -> bool:
    sides = data[max(0, start - _BASE64_RUN) : start], data[end : end + _BASE64_RUN]
    return any(re.fullmatch(rb"[A-Za-z0-9+/]{%d}" % _BASE64_RUN, side) for side in sides)
