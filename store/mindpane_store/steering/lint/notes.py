"""What is wrong with an agent's own memory: its index, and notes that have run out."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from urllib.parse import unquote

from mindpane_store.errors import BrokenFileError
from mindpane_store.model.loading.imports import spans
from mindpane_store.model.projects.notes import INDEX
from mindpane_store.steering.instructions.statements import parse
from mindpane_store.steering.lint.problem import Problem, Remedy, lines_at
from mindpane_store.text.parsing.front_matter import front_matter

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_ENDS = re.compile(
    r"(?i)\b(?:until|till|expires?(?: on)?|deadline(?: is|:)?|due(?: on| by|:)?|ends(?: on)?) +\W?"
    r"(?:\w+day,? )?(\d{4}-\d\d-\d\d|(?:\d\d? [a-z]{3,9}|[a-z]{3,9}\.? \d\d?),? \d{4})\b"
)
_HISTORY = re.compile(r"(?i)\b(was|were|had|did|used to|from \d|e\.g|example)\b|^\W*until")


def of_indexes(notes: Mapping[Path, str]) -> Iterator[Problem]:
    """Yield the links in each memory index that lead nowhere, and the notes that it leaves out."""
    for index, text in notes.items():
        if index.name == INDEX:
            yield from _dead_links(index, text)
            inside = {p: t for p, t in notes.items() if p.is_relative_to(index.parent)}
            # A note may be reached through another that the index names.
            for path in inside.keys() - {index}:
                others = (unquote(t) for p, t in inside.items() if p != path)
                if not any(path.name in t or f"[[{path.stem}]]" in t for t in others):
                    yield _unindexed(index, path, inside[path])


def _dead_links(index: Path, text: str) -> Iterator[Problem]:
    links = [(line, t.attrs["href"]) for line, t in spans(text) if t.type == "link_open"]
    for line, address in links:
        name = unquote(str(address).partition("#")[0])
        if re.fullmatch(r"[^:~]+\.md", name) and not os.path.lexists(index.parent / name):
            old = lines_at(text, line, line)
            is_entry = re.match(r"\s*[-*] +\[", old[0]) and [n for n, _ in links].count(line) == 1
            problem, fix = f"links to {name}, which does not exist", "Remove the line."
            remedy = Remedy(index, line, old, needs_choice=not is_entry)
            yield Problem(index, line, problem, fix, "dead-link", name, remedy)


def _unindexed(index: Path, path: Path, text: str) -> Problem:
    fields = {}
    with suppress(BrokenFileError):
        fields = front_matter(text)
    title, about = (" ".join(str(fields.get(k) or "").split()) for k in ("name", "description"))
    address = path.relative_to(index.parent).as_posix().replace(" ", "%20")
    entry = f"- [{title or path.stem}]({address})" + (f" — {about}" if about else "")
    problem = f"is not named in {INDEX}, so its agent does not know of it"
    remedy = Remedy(index, 0, (), (entry,), needs_choice=False)
    return Problem(path, 1, problem, "Add it to the index, or delete it.", "unindexed", "", remedy)


def expired(path: Path, text: str, today: date) -> Iterator[Problem]:
    for one in parse(text)[0]:
        days = [*filter(None, map(_day, _ENDS.findall(one.text)))]
        if days and max(days) < today and not _HISTORY.search(one.text.removeprefix("Until ")):
            remedy = Remedy(path, one.line, lines_at(text, one.line, one.end))
            problem, fix = f"holds until {max(days)}, which has passed", "Remove it, or renew it."
            yield Problem(path, one.line, problem, fix, "expired", one.words, remedy)


def _day(text: str) -> date | None:
    with suppress(ValueError):
        if text[4:5] == "-":
            return date.fromisoformat(text)
        day, year = map(int, re.findall(r"\d+", text))
        month = _MONTHS.split().index(re.sub("[^a-z]", "", text.lower())[:3]) + 1
        return date(year, month, day)
    return None
