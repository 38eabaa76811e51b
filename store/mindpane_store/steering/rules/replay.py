"""Replay checks over the tool calls that agents made in a project."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.sessions.summary import SessionSummary
from mindpane_store.steering.rules.check import Check, Judge, commands_of, runs_any
from mindpane_store.steering.rules.command_pattern import Words, program_of
from mindpane_store.steering.rules.steps import ProjectPaths, Step
from mindpane_store.steering.rules.table import (
    COMPACTION,
    EDIT,
    PROMPT,
    SEPARATOR,
    SIDE_EFFECT,
    Steps,
)

_AMONG = "IN (SELECT value FROM json_each(?))"
_NAMED = "IN (SELECT value FROM json_each(?3))"
# An edit's text is fetched only if some check looks for a piece of it.
_WANTED = f"name = '{EDIT}' AND EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(new, value))"
_STEPS = f"""SELECT key, place, call, time, name, denied_by, has_failed, path, words,
    iif({_WANTED}, old, ''), iif({_WANTED}, new, ''), inner = '{SIDE_EFFECT}' FROM steps
    WHERE key {_AMONG}
    AND (name {_NAMED} OR inner {_NAMED} OR '*' {_NAMED})
    ORDER BY key, place, rowid"""


class Occasion(NamedTuple):
    """A call to which a check applied. One that was `denied_by` something did not run."""

    session: SessionSummary
    message: int
    time: float
    followed: bool
    step: Step
    denied_by: str
    is_compacted: bool


class _Logged(NamedTuple):
    key: int
    call: tuple[int, int]  # Its message's place, and its own in that message.
    time: float | None
    name: str
    denied_by: str
    has_failed: bool
    step: Step


class Replay:
    """The steps of a project's sessions, as far as they matter to `checks`."""

    def __init__(
        self, catalog: Catalog, listing: Listing, project: str, checks: Collection[Check] = ()
    ) -> None:
        self._database, self._checks, self._paths = catalog.database, checks, ProjectPaths(project)
        folders, everything = ProjectFolders(project), Filters(hidden=None)
        places = self._database.rows("SELECT key, project FROM sessions")
        keys = [key for key, at in places if at in folders or at.startswith(f"{project}/")]
        rows = listing.summaries(keys, everything).items()
        self._sessions = {key: row for key, row in rows if isinstance(row, SessionSummary)}
        catalog.update(catalog.behind(Steps, keys=self._sessions))

    def occasions(self, check: Check) -> list[Occasion]:
        """Return each call once, oldest first, though a fork may hold a copy of it."""
        found: dict[object, Occasion] = {}
        first_in: dict[object, int] = {}
        for thread in self._threads[check]:
            judge, compacted = Judge(check, self._paths), set[int]()
            for one in thread:
                if one.name == COMPACTION:
                    compacted.add(one.key)
                    continue
                if (verdict := judge.verdict(one.step)) is not None:
                    row = self._sessions[one.key]
                    about = verdict, one.step, one.denied_by, one.key in compacted
                    occasion = Occasion(row, one.call[0], one.time or row.created_at, *about)
                    call = row.source, one.time, one.call, one.step
                    if not one.time or first_in.setdefault(call, one.key) == one.key:
                        found.setdefault((one.key, one.call), occasion)
                if check.run and not one.denied_by:
                    judge.note(one.step, has_failed=one.has_failed)
        return sorted(found.values(), key=lambda occasion: occasion.time)

    def prompts(self) -> Iterator[tuple[SessionSummary, int, float | None, str]]:
        """Yield the short prompts that the user typed, each with its session, place and time."""
        sql = f"SELECT key, place, time, new FROM steps WHERE name = '{PROMPT}' AND key {_AMONG}"
        typed = [key for key, row in self._sessions.items() if not row.parent]
        for key, place, time, text in self._database.rows(sql, json.dumps(typed)):
            yield self._sessions[key], place, time, text

    @cached_property
    def _threads(self) -> dict[Check, list[list[_Logged]]]:
        """For each check, the steps of each session that concern it."""
        judges = {check: Judge(check, self._paths) for check in self._checks}

        @cache
        def concerned(path: str, words: Words) -> list[Check]:
            return [check for check, judge in judges.items() if judge.concerns(path, words)]

        found: dict[Check, list[list[_Logged]]] = {check: [] for check in judges}
        for thread in self._steps():
            parts: defaultdict[Check, list[_Logged]] = defaultdict(list)
            for one in thread:
                for check in judges if one.name == COMPACTION else concerned(*one.step[:2]):
                    parts[check].append(one)
            for check, part in parts.items():
                found[check].append(part)
        return found

    def _steps(self) -> list[list[_Logged]]:
        """Return each session's steps with those of its subagents, whose edits it commits."""
        texts = {check.never_write for check in self._checks if check.never_write}
        names = {COMPACTION, *(name for check in self._checks for name in _names(check))}
        scripts = {script for check in self._checks for script in check[:3] if script}
        values = map(json.dumps, ([*texts], [*self._sessions], [*names]))

        @cache
        def is_named(joined: str) -> bool:
            return runs_any(scripts, tuple(joined.split(SEPARATOR)))

        threads: defaultdict[str, list[_Logged]] = defaultdict(list)
        for row in self._database.rows(_STEPS, *values):
            key, place, call, time, name, denied_by, has_failed, path, joined, *edit = row
            if not joined or is_named(joined):
                step = Step(path, tuple(joined.split(SEPARATOR)) if joined else (), *edit)
                session = self._sessions[key]
                logged = _Logged(key, (place, call), time, name, denied_by, has_failed, step)
                threads[session.parent or session.id].append(logged)
        for thread in threads.values():
            if thread[0].key != thread[-1].key:
                thread.sort(key=lambda one: one.time or 0)
        return sorted(threads.values(), key=lambda t: self._sessions[t[0].key].updated_at)


def _names(check: Check) -> set[str]:
    """Return the names of the steps that a check needs; `*` stands for all."""
    patterns = (words for script in filter(None, check[:3]) for words in commands_of(script))
    names = {"*" if "*" in name else name for name in map(program_of, patterns)}
    return names if check.never_run else {*names, EDIT}
