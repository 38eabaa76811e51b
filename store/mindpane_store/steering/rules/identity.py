"""Find a rule again after it has been moved or lightly reworded."""

import re
from collections.abc import Iterable

_CODE = re.compile(r"`([^`]+)`")
_NEGATION = re.compile(r"\b(never|not|no|avoid|nor|without|forbidden)\b|n['\u2019]t\b")
_CLOSE, _CLOSE_WITH_THE_SAME_CODE = 80, 55


def likeness(old: str, new: str) -> float:
    """Score two rules' `words` up to 100. They score 0 if one is not a rewording of the other.

    A rule that names other code, or that gained or lost its "never", is another rule.
    """
    from rapidfuzz.fuzz import ratio, token_set_ratio  # Most lists meet no rewording.

    if old == new:
        return 100
    before, after = set(_CODE.findall(old)), set(_CODE.findall(new))
    if any(code not in new for code in before) or _is_negative(old) != _is_negative(new):
        return 0
    if before and after and not before <= after:
        return 0
    score = (ratio(old, new) + token_set_ratio(old, new)) / 2
    return min(score, 99) if score >= (_CLOSE_WITH_THE_SAME_CODE if before else _CLOSE) else 0


def closest(words: str, others: Iterable[str]) -> str | None:
    score, best = max(((likeness(words, other), other) for other in others), default=(0, None))
    return best if score else None


def _is_negative(words: str) -> bool:
    return bool(_NEGATION.search(words))


def similar(words: str, others: Iterable[str]) -> str | None:
    """Return the line that is nearly this one, though it may say the opposite."""
    from rapidfuzz.fuzz import ratio

    score, best = max(((ratio(words, other), other) for other in others), default=(0, None))
    return best if score >= _CLOSE else None
