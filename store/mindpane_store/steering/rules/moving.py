"""Move a rule to another file or up its own, and make one of two files the source of both."""

import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mindpane_store.agents.registry import installed
from mindpane_store.errors import ConflictError, InvalidValueError
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.project_roots import real
from mindpane_store.model.loading.probe import Probe
from mindpane_store.steering.instructions.placement import with_rule, with_rule_first
from mindpane_store.steering.instructions.remember import target_file
from mindpane_store.steering.instructions.statements import Statement, headings, parse
from mindpane_store.steering.rules.delivery import CUT_OFF, LOADED, delivery, loading_with
from mindpane_store.steering.rules.identity import similar
from mindpane_store.steering.rules.records import Record
from mindpane_store.steering.rules.rules import Rule, Rules
from mindpane_store.text.masking import redact

Texts = Mapping[Path, str]


class Pair(NamedTuple):
    """A rule in the first file and in the second. It may be missing from either."""

    first: Statement | None
    second: Statement | None

    @property
    def verdict(self) -> str:
        if self.first and self.second:
            is_same = (self.first.words, self.first.code) == (self.second.words, self.second.code)
            return "same" if is_same else "differs"
        return "only-first" if self.first else "only-second"


def compare_files(first: Path, second: Path) -> list[Pair]:
    """Pair the rules of two files, with secrets masked."""
    return compare(redact(Probe().text(first)), redact(Probe().text(second)))


def compare(first: str, second: str) -> list[Pair]:
    ours, theirs = parse(first)[0], {one.words: one for one in parse(second)[0]}
    spare = theirs.keys() - {one.words for one in ours}
    pairs = []
    for one in ours:
        words = one.words if one.words in theirs else similar(one.words, spare)
        spare.discard(words or "")
        pairs.append(Pair(one, theirs.get(words or "")))
    return pairs + [Pair(None, one) for words, one in theirs.items() if words in spare]


def move(rules: Rules, rule: Rule, target: Path, *, keeps_original: bool = False) -> Change:
    """Plan to move a rule. In its own file, or where it would be cut off, it goes to the top."""
    probe, target, words = Probe(), real(target), rule.statement.words
    old = {path: probe.text(path) for path in (rule.path, target)}
    if target.suffix not in (".md", ".mdc") and target not in rules.texts():
        raise InvalidValueError("is not an instruction file", "Name one such as AGENTS.md.", target)
    block, rest = _taken_out(old[rule.path], rule.statement)
    new = old | ({} if keeps_original else {rule.path: rest})
    base = new[target]
    if all(one.words != words for one in parse(base)[0]):
        new[target] = with_rule(base, block, rule.statement.heading)
        if target == rule.path or CUT_OFF in _deliveries(rules, new, words).values():
            new[target] = with_rule_first(base, block)
    before, after = _deliveries(rules, {}, words), _deliveries(rules, new, words)
    notes = [
        f"{title} will {'now' if how == LOADED else 'no longer'} be given this rule"
        for title, how in after.items()
        if (how == LOADED) != (before[title] == LOADED)
    ]
    edits = [*_edits(old, new), *([] if keeps_original else _records(rules, [rule], target, new))]
    return Change(rules.workspace, "copy a rule" if keeps_original else "move a rule", edits, notes)


def give_to(rules: Rules, rule: Rule, kind: str) -> Change:
    """Plan to put a rule where an agent loads it. It stays in its file too if others need that."""
    loading, words = rules.instructions.loaded(kind), rule.statement.words
    if (now := delivery(loading, {words})) == LOADED:
        raise InvalidValueError(f"{loading.agent.title} is given this rule now", "Enforce it.")
    is_users = not rule.path.is_relative_to(rules.project)
    if not (target := rule.path if now == CUT_OFF else target_file(loading, is_users)):
        raise InvalidValueError(f"{loading.agent.title} has no file for it", "Enforce it instead.")
    plan = move(rules, rule, target)
    is_lost = any("no longer" in note for note in plan.notes)
    return move(rules, rule, target, keeps_original=True) if is_lost else plan


def unify(rules: Rules, source: Path, other: Path) -> Change:
    """Plan to move all that only `other` says into `source`, and have every agent load that."""
    probe, source, other = Probe(), real(source), real(other)
    old = {path: probe.text(path) for path in (source, other)}
    if source == other or not old.keys() <= rules.texts().keys():
        fix = "`mindpane memory files` lists them."
        raise InvalidValueError("these are not two instruction files of this project", fix)
    pairs = compare(old[source], old[other])
    shared = {pair.second.words for pair in pairs if pair.second and pair.verdict == "same"}
    rest = _without(old[other], shared | {f"@{source.name.lower()}"})
    kept = re.sub(rf"(?m)^@(\./)?{re.escape(other.name)}\n?", "", old[source])
    new = {
        source: f"{kept.rstrip()}\n\n{rest}".lstrip("\n") if rest else kept,
        other: _import(source, other),
    }
    notes = [
        f"Both versions of line {pair.first.line} are kept, as they differ"
        for pair in pairs
        if pair.first and pair.verdict == "differs"
    ]
    for kind in installed():
        was = {real(file.path) for file in rules.instructions.loaded(kind).files}
        loading = loading_with(rules.instructions, kind, rules.project, new)
        if not _loads(rules, kind, new, source) and (own := target_file(loading, False)):
            text = new.get(own := real(own), probe.text(own))
            tried = new | {own: _import(source, own) + (text and f"\n{text}")}
            if _loads(rules, kind, tried, source):
                old, new = {own: probe.text(own)} | old, tried
        if not _loads(rules, kind, new, source):
            cause = f"{loading.agent.title} would not be given all of {source.name}"
            if was & {source, other}:
                raise InvalidValueError(cause, f"Make {other.name} the source, or shorten it.")
            notes.append(cause)
    moved = [rule for rule in rules.without_records() if rule.path == other]
    edits = [*_edits(old, new), *_records(rules, moved, source, new)]
    return Change(rules.workspace, f"make {source.name} the source", edits, notes)


def _loads(rules: Rules, kind: str, texts: Texts, path: Path) -> bool:
    files = loading_with(rules.instructions, kind, rules.project, texts).files
    return any(real(file.path) == path and file.cut_at is None for file in files)


def _import(source: Path, importer: Path) -> str:
    return f"@{os.path.relpath(source, importer.parent)}\n"


def _deliveries(rules: Rules, texts: Texts, words: str) -> dict[str, str]:
    loadings = (
        loading_with(rules.instructions, kind, rules.project, texts) for kind in installed()
    )
    return {loading.agent.title: delivery(loading, {words}) for loading in loadings}


def _taken_out(text: str, rule: Statement) -> tuple[str, str]:
    """Return a rule's lines with those nested under it, and the text without them."""
    lines, start, end = text.split("\n"), rule.line - 1, rule.end
    nested = " " * (len(lines[start]) - len(lines[start].lstrip()) + 1)
    while end < len(lines) and lines[end].startswith(nested) and lines[end].strip():
        end += 1
    block = textwrap.dedent("\n".join(lines[start:end]))
    if rule.text == rule.heading:  # A block of commands means nothing without its heading.
        block = f"{rule.heading.rstrip(':')}:\n\n{block}"
    is_between_gaps = not "".join(lines[max(start - 1, 0) : start] + lines[end : end + 1]).strip()
    return block, "\n".join(
        lines[:start] + lines[end + (is_between_gaps and end + 1 < len(lines)) :]
    )


def _without(text: str, wordings: set[str]) -> str:
    """Take out these rules, unless they lead to others, and then the headings left bare."""
    rules, lines = parse(text)[0], dict(enumerate(text.split("\n"), 1))
    leads = {rule.lead for rule in rules if rule.words not in wordings}
    for rule in (rule for rule in rules if rule.words in wordings and rule.text not in leads):
        for number in range(rule.line, rule.end + 1):
            del lines[number]
    end = len(text)
    for line, level, _ in reversed([*headings(text)]):
        if level == 1 or not any(kept.strip() for n, kept in lines.items() if line < n < end):
            del lines[line]
        else:
            end = line
    return (
        re.sub(r"\n{3,}", "\n\n", "\n".join(lines.values())).strip("\n") + "\n"
        if any(map(str.strip, lines.values()))
        else ""
    )


def _edits(old: Texts, new: Texts) -> Iterator[Edit]:
    def replace(path: Path, text: str) -> str:
        if text != old[path]:
            raise ConflictError("has changed since it was read", "Try again.", path)
        return new[path]

    return (Edit.of_text(path, partial(replace, path)) for path in new if new[path] != old[path])


def _records(rules: Rules, moved: list[Rule], target: Path, texts: Texts) -> Iterator[Edit]:
    """Yield the edits that let the checks and guards of moved rules follow them."""
    for rule in moved:
        if rule.check:
            record = Record.of(str(target), texts[target], rule.statement, rule.check)
            entry = {rule.id: record.as_json()}
            yield Edit.of_settings(rules.records.path, partial(_update, entry))
            if rule.enforced:
                yield rules.guards.edit(rule.id, record, texts[target].encode())


def _update(entry: Mapping[str, object], records: dict[str, object]) -> None:
    records.update(entry)
