"""Put a new rule into an instruction file under the heading that fits it."""

import re
from collections import Counter
from itertools import pairwise

from mindpane_store.files.text_file import with_line
from mindpane_store.steering.instructions.statements import headings
from mindpane_store.text.parsing.front_matter import without_front_matter

_COMMON = {
    *("alwa", "neve", "must", "shou", "befo", "afte", "with", "this", "that", "from", "when"),
    *("the", "and", "for", "not", "use", "run", "all", "any", "are", "don", "you", "only", "ever"),
}
_GENERAL = re.compile(r"(?i)\b(notes|general|rules|conventions|guidelines|preferences)\b")
_HEADING_WEIGHT, _ENOUGH = 3, 2


def with_rule(text: str, rule: str, heading: str = "") -> str:
    """Add a rule to the section that shares most with it and its former `heading`.

    If none fits, it goes under a general heading, which is added if need be.
    """
    lines, found = text.removesuffix("\n").split("\n"), [*headings(text)]
    if len(found) < 2 and not (found and found[0][1] > 1):
        return _after(lines, len(lines), rule) if text else with_line(text, rule)
    ends = [later[0] - 1 for _, later in pairwise(found)] + [len(lines)]
    bodies = [_stems(" ".join(lines[one[0] : end])) for one, end in zip(found, ends, strict=True)]
    spread, wanted = Counter(stem for body in bodies for stem in body), _stems(f"{rule} {heading}")
    scores = [
        (_HEADING_WEIGHT * len(wanted & _stems(title)) if level > 1 or number > 0 else 0)
        + sum(1 / spread[stem] for stem in wanted & body)
        for number, ((_, level, title), body) in enumerate(zip(found, bodies, strict=True))
    ]
    general = (
        end for one, end in zip(found, ends, strict=True) if one[1] > 1 and _GENERAL.search(one[2])
    )
    if max(scores) >= _ENOUGH:
        return _after(lines, ends[scores.index(max(scores))], rule)
    if end := next(general, 0):
        return _after(lines, end, rule)
    return _after(lines, len(lines), f"## {heading or 'Notes'}\n\n{rule}")


def with_rule_first(text: str, rule: str) -> str:
    """Add a rule above all others, under the file's title."""
    lines = text.removesuffix("\n").split("\n")
    start = text.count("\n") - without_front_matter(text).count("\n")
    first = next(headings(text), None)
    if first and first[1] == 1 and not "".join(lines[start : first[0] - 1]).strip():
        start = first[0]
    return _after(lines, start, rule)


def _after(lines: list[str], end: int, rule: str) -> str:
    """Insert after the last line with text before `end`, apart from all but other bullets."""
    while end and not lines[end - 1].strip():
        end -= 1

    def gap(line: str) -> list[str]:
        is_list = all(re.match(r"\s*[-*+] ", text) for text in (line, rule))
        return [""] if line.strip() and not is_list else []

    before = (
        gap(lines[end - 1]) if end and (rule[:2] != "- " or lines[end - 1][:1] in "|`<>") else []
    )
    after = gap(lines[end]) if end < len(lines) else []
    return "".join(f"{line}\n" for line in [*lines[:end], *before, rule, *after, *lines[end:]])


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[^\W\d_]{3,}", text.lower())} - _COMMON
