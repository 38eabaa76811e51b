"""Rules that stand twice, and near copies of a rule that disagree about a value."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

from mindpane_store.steering.instructions.statements import Statement, parse
from mindpane_store.steering.lint.problem import Problem, Remedy, lines_at

_FEWEST_WORDS = 4  # One fewer will do in a line that is worded as a rule.
# A line that stands more often than this belongs to a template or a generated list.
_MOST_COPIES = 5
# A line that is not worded as a rule is often part of a template that each section fills in.
_RULE = re.compile(r"(?i)\b(always|never|must|do not|don't|prefer|avoid)\b|^(use|run|keep) ")
_TOKEN = re.compile(r"`[^`]*`|\d[\w.]*\w%?|[\w'-]+")
_OPPOSITES = (
    {"npm", "pnpm", "yarn", "bun"},
    {"pip", "uv", "poetry"},
    {"tabs", "spaces"},
    {"single", "double"},
    {"always", "never"},
)


def _sayings(text: str) -> list[Statement]:
    """Return the statements that make sense by themselves."""
    return [
        one
        for one in parse(text)[0]
        if one.words.count(" ") + 1 >= _FEWEST_WORDS - bool(_RULE.search(one.words))
        and not (one.code or one.words.endswith(":") or one.text.startswith(("@", "<", "[")))
    ]


def within_a_file(path: Path, text: str) -> Iterator[Problem]:
    first: dict[tuple[str, str, str], Statement] = {}
    sayings = _sayings(text)
    copies = Counter(one.words for one in sayings)
    for one in (one for one in sayings if copies[one.words] <= _MOST_COPIES):
        is_long = one.words.count(" ") + 1 >= _FEWEST_WORDS
        is_general = is_long and _RULE.search(one.words) and one.lead == one.heading
        # Under another heading or lead, the same line may be about another thing.
        earlier = first.setdefault((one.words, *(("", "") if is_general else one[3:5])), one)
        if earlier is not one and (is_general or _has_one_section(text, earlier, one)):
            yield _repeat(
                path, text, one, f"line {earlier.line}", _has_one_section(text, earlier, one)
            )


def _has_one_section(text: str, first: Statement, second: Statement) -> bool:
    between = lines_at(text, first.end + 1, second.line - 1)
    return first.lead == second.lead and not any(line.startswith(("#", "**")) for line in between)


def across_notes(notes: Mapping[Path, str]) -> Iterator[Problem]:
    first: dict[tuple[Path, str], tuple[Path, int]] = {}
    for path, text in sorted(notes.items()):
        for one in _sayings(text):
            other, line = first.setdefault((path.parent, one.words), (path, one.line))
            if other != path:
                yield _repeat(path, text, one, f"{other.name}:{line}", False)


def _repeat(path: Path, text: str, one: Statement, where: str, is_plain: bool) -> Problem:
    following = lines_at(text, one.end + 1, one.end + 1)
    old = lines_at(text, one.line, one.end)
    has_children = any(_indent(line) > _indent(old[0]) for line in following if line.strip())
    remedy = None if has_children else Remedy(path, one.line, old, needs_choice=not is_plain)
    return Problem(path, one.line, f"repeats {where}", "Keep one.", "repeat", one.words, remedy)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def disagreements(files: Mapping[Path, str], agent_names: re.Pattern[str]) -> Iterator[Problem]:
    """Yield the pairs of lines, in files of one folder, that are the same but for one value."""
    folders = defaultdict(list)
    for path in sorted(files):
        folders[path.parent].append(path)
    for paths in folders.values():
        by_gap: defaultdict[tuple[str, ...], list[tuple[Path, Statement, str]]] = defaultdict(list)
        for path in paths:
            for one in _sayings(files[path]):
                tokens = _TOKEN.findall(one.words)
                for at, token in enumerate(tokens):
                    if len(tokens) >= _FEWEST_WORDS - token[0].isdigit():
                        by_gap[(*tokens[:at], "", *tokens[at + 1 :])].append((path, one, token))
        # With three values or more, the lines are a list of cases.
        for lines in by_gap.values():
            if len({token for *_, token in lines}) == 2:
                yield from _disagreeing(lines, files, agent_names)


def _disagreeing(
    lines: list[tuple[Path, Statement, str]], files: Mapping[Path, str], agents: re.Pattern[str]
) -> Iterator[Problem]:
    values = {path: {token for at, _, token in lines if at == path} for path, *_ in lines}
    for (other, theirs, old), (path, one, new) in combinations(lines, 2):
        are_numbers = old[0].isdigit() and new[0].isdigit()
        are_opposites = any({old, new} <= group for group in _OPPOSITES)
        if old == new or agents.search(f"{old} {new}"):
            continue
        if path == other:
            is_clash = (are_numbers or are_opposites) and bool(_RULE.search(one.words))
            is_clash = is_clash and one.lead == one.heading == theirs.lead
        else:
            is_value = are_numbers or are_opposites or (old[0] == new[0] == "`")
            is_clash = is_value and len(values[path]) == len(values[other]) == 1
        if is_clash:
            where = f"line {theirs.line}" if path == other else f"{other.name}:{theirs.line}"
            problem = f"says {new} where {where} says {old}"
            ours = lines_at(files[path], one.line, one.end)
            remedy = Remedy(path, one.line, ours, lines_at(files[other], theirs.line, theirs.end))
            fix = f"Decide which is right, and make {os.path.basename(where)} or this line agree."
            yield Problem(path, one.line, problem, fix, "conflict", one.words, remedy)
