"""The rules of a project's instruction files, each with its check and its record."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.git import git
from mindpane_store.agents.registry import with_instructions
from mindpane_store.errors import InvalidValueError, NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import INSTRUCTIONS, MEMORY, RULE
from mindpane_store.model.sessions.summary import OWN_SOURCE, iso_seconds
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.steering.instructions.instructions import Instructions
from mindpane_store.steering.instructions.statements import Statement, parse
from mindpane_store.steering.rules.check import Check
from mindpane_store.steering.rules.guards import Guards
from mindpane_store.steering.rules.past import Past
from mindpane_store.steering.rules.proposals import propose
from mindpane_store.steering.rules.records import Record
from mindpane_store.steering.rules.replay import Occasion, Replay
from mindpane_store.text.masking import redact
from mindpane_store.text.parsing.shapes import an_object

if TYPE_CHECKING:
    from mindpane_store.steering.rules.report import Report

Result = TypeVar("Result")
_DATES = "CREATE TABLE IF NOT EXISTS rule_dates (project TEXT PRIMARY KEY, stamp TEXT, dates TEXT)"


class Rule(NamedTuple):
    """A bullet or short paragraph. `id` names its record, and is "" until it has a check."""

    path: Path
    statement: Statement
    id: str = ""
    check: Check | None = None
    enforced: bool = False
    since: float | None = None
    followed: int | None = None
    broken: int | None = None

    @property
    def proposal(self) -> Check | None:
        return None if self.check else propose(self.statement)

    def as_json(self) -> dict[str, Any]:
        about = {
            "path": self.path,
            "line": self.statement.line,
            "text": redact(self.statement.text),
        }
        return about | {
            "since": self.since and iso_seconds(self.since),
            "check": self.check and self.check.as_json(),
            "proposal": (proposal := self.proposal) and proposal.as_json(),
            **{name: getattr(self, name) for name in ("followed", "broken", "enforced")},
        }


class Rules:
    def __init__(self, workspace: Workspace, instructions: Instructions, catalog: Catalog) -> None:
        self.workspace, self.instructions, self._catalog = workspace, instructions, catalog
        self.project, self.guards = instructions.project, Guards(workspace, instructions.project)
        self.records = JsonFile(workspace.data_folder, workspace.data_dir / "rules.json", an_object)

    def all(self) -> list[Rule]:
        """List the rules with their dates, and how often those with a check were followed."""
        rules = self.without_records()
        dates, checks = self._dates(rules), {rule.check for rule in rules if rule.check}
        found = (
            self.replaying(lambda r: {c: r.occasions(c) for c in checks}, checks) if checks else {}
        )
        for number, rule in enumerate(rules):
            since, absent_until = dates.get(str(checksum(rule.statement.words)), (None, -inf))
            rules[number] = rule = rule._replace(since=since)
            if rule.check:
                ran = [o for o in found[rule.check] if o.time >= absent_until and not o.denied_by]
                followed = sum(occasion.followed for occasion in ran)
                rules[number] = rule._replace(followed=followed, broken=len(ran) - followed)
        return rules

    def without_records(self) -> list[Rule]:
        """List the rules with their checks, reading neither sessions nor past versions."""
        texts = self.texts()
        rules = {(p, s.line): Rule(p, s) for p, text in texts.items() for s in parse(text)[0]}
        guarded = self.guards.records()
        for name, record in (guarded | self._records()).items():
            if found := _found(record, texts):
                path, statement = found
                is_enforced = name in guarded and guarded[name].check == record.check
                rule = Rule(path, statement, name, record.check, is_enforced)
                rules[path, statement.line] = rule
                if is_enforced and (str(path), statement.words) != guarded[name][:2]:
                    with suppress(StoreError):  # A read-only folder still lists its rules.
                        moved = Record.of(str(path), texts[path], statement, record.check)
                        self.guards.update(name, moved)
        return [rule for rule in rules.values() if not rule.statement.text.startswith("@")]

    def at(self, path: Path, line: int) -> Rule:
        """Return the rule that holds a line, or the first one under that heading."""
        real = Path(os.path.realpath(path))
        if real not in (texts := self.texts()):
            fix = "`mindpane memory files` lists this project's; `--project` names another."
            raise NotFoundError("is not an instruction file of this project", fix, path)
        is_heading = "".join(texts[real].split("\n")[line - 1 : line]).startswith("#")
        for rule in (rule for rule in self.without_records() if rule.path == real):
            first, last = rule.statement[:2]
            if first <= line <= last or (is_heading and first == line + 2 and rule.statement.code):
                return rule
        raise NotFoundError(f"line {line} is no rule", "`mindpane rules list` lists them.", path)

    def set_check(self, rule: Rule, check: Check | None) -> Rule:
        """Give a rule a check, or none. A guard of its old check ends, as it was not previewed."""
        name = rule.id or secrets.token_hex(4)
        if rule.id in self.guards.records() and check != rule.check:
            self.guards.drop(rule.id)
        if check is None:
            self.records.edit(lambda records: records.pop(name, None), "remove a rule's check")
            return rule._replace(id="", check=None, enforced=False)
        fields = self.record_of(rule, check).as_json()
        self.records.edit(lambda records: records.update({name: fields}), "set a rule's check")
        return rule._replace(id=name, check=check, enforced=rule.enforced and check == rule.check)

    def record_of(self, rule: Rule, check: Check) -> Record:
        return Record.of(str(rule.path), Probe().text(rule.path), rule.statement, check)

    def report(self, rule: Rule, check: Check | None = None) -> Report:
        """Replay the rule's check, or try another on it, and say what each agent had been given."""
        from mindpane_store.steering.rules.delivery import Deliveries
        from mindpane_store.steering.rules.report import Report

        past, words = self._past(), rule.statement.words
        lineage = past.lineages([words])[words]
        deliveries = Deliveries(self.instructions, self.project, past, lineage)
        occasions = self.occasions(check or require_check(rule))
        ran = [(one, deliveries.of(one)) for one in occasions if not one.denied_by]
        return Report(lineage.since, ran, [one for one in occasions if one.denied_by])

    def occasions(self, check: Check) -> list[Occasion]:
        return self.replaying(lambda replay: replay.occasions(check), [check])

    def replaying(self, ask: Callable[[Replay], Result], checks: Collection[Check] = ()) -> Result:
        catalog = self._catalog
        return catalog.ask(lambda listing: ask(Replay(catalog, listing, self.project, checks)))

    def texts(self) -> dict[Path, str]:
        """Return the text of each file that holds rules, by its real path."""
        probe = Probe()
        return {Path(file.target): probe.text(Path(file.target)) for file in self._files()}

    def _files(self) -> Iterable[InstructionFile]:
        for file in sorted(self.instructions.files(), key=lambda f: f.source == OWN_SOURCE):
            is_standing = file.role in (INSTRUCTIONS, RULE)
            # An agent's own notes are mostly facts. Only the one that it always loads can rule it.
            is_index = file.role == MEMORY and os.path.basename(file.path) == "MEMORY.md"
            if file.trusted and (is_standing or is_index):
                yield file

    def _records(self) -> dict[str, Record]:
        found = {}
        for name, fields in self.records.read().items():
            try:
                found[name] = Record.from_json(fields)
            except (StoreError, LookupError, TypeError, AttributeError) as error:
                cause = (
                    f"the check {name} is damaged: {getattr(error, 'cause', 'it lacks a field')}"
                )
                self.workspace.warn(StoreError(cause, "Correct or remove it.", self.records.path))
        return found

    def _past(self) -> Past:
        top = Path(self.project)
        # A file that is gone may have held a rule, or hidden another file from an agent.
        usual = (agent.rules.remembers[0] for agent in with_instructions().values())
        gone = (top / name for name in usual if name and not os.path.lexists(top / name))
        return Past(self.workspace, top, [*dict.fromkeys([*self.texts(), *gone])])

    def _dates(self, rules: list[Rule]) -> dict[str, list[float]]:
        """Return each rule's dates by the checksum of its words, kept until a file changes."""
        database, files = self._catalog.database, sorted({rule.path for rule in rules})
        logs = (self.workspace.folder_for(path).journal(path).log for path in files)
        stamp = repr(
            [git(self.project, "rev-parse", "HEAD"), *map(disk.signature, [*files, *logs])]
        )

        def read() -> str:
            database.rows(_DATES)
            sql = "SELECT dates FROM rule_dates WHERE project = ? AND stamp = ?"
            if (dates := database.value(sql, ascii(self.project), stamp)) is None:
                found = self._past().lineages({rule.statement.words for rule in rules})
                dates = json.dumps({checksum(words): one[:2] for words, one in found.items()})
                database.rows(
                    "REPLACE INTO rule_dates VALUES (?, ?, ?)", ascii(self.project), stamp, dates
                )
            return str(dates)

        return dict(json.loads(database.recovering(read)))


def require_check(rule: Rule) -> Check:
    if rule.check is None:
        cause = f"the rule on line {rule.statement.line} has no check"
        raise InvalidValueError(cause, "Give it one with `mindpane rules check`.", rule.path)
    return rule.check


def _found(record: Record, texts: dict[Path, str]) -> tuple[Path, Statement] | None:
    """Find a record's rule in its file or, by its exact words, in a file beside it."""
    if (own := Path(record.path)) in texts and (statement := record.find_in(texts[own])):
        return own, statement
    is_ours = own in texts or any(path.parent == own.parent for path in texts)
    moved = ((p, s) for p, text in texts.items() for s in parse(text)[0] if s.words == record.words)
    return next(moved, None) if is_ours else None
