"""A rule's check, and the verdict that it gives on each step of a session."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import NamedTuple

from mindpane_store.errors import InvalidValueError
from mindpane_store.steering.rules.command_pattern import Words, launched, matches
from mindpane_store.steering.rules.file_commands import ALL
from mindpane_store.steering.rules.steps import ProjectPaths, Step

_LONGEST = 1000
_KINDS = "never_run", "run", "never_edit", "never_write"


class Check(NamedTuple):
    """One of: `never_run`; `run` with `before`; `never_edit`; `never_write`.

    `files` limits the edits that count for `run` or `never_write`. Of several commands in `run`
    all must be run, and of several in `never_run` or `before`, any counts.
    """

    never_run: str = ""
    run: str = ""
    before: str = ""
    never_edit: str = ""
    never_write: str = ""
    files: str = ""

    @classmethod
    def of(cls, fields: Mapping[str, object]) -> Check:
        """Build a check from its fields, or raise the reason why they make none."""
        given = {name: value for name in cls._fields if (value := fields.get(name)) is not None}
        for name, value in given.items():
            if not isinstance(value, str) or not value.strip() or len(value) > _LONGEST:
                cause = f"the check's {name.replace('_', '-')} is empty, too long or not text"
                raise InvalidValueError(cause, f"Give it from 1 to {_LONGEST:,} characters.")
        check = cls(**{name: str(value) for name, value in given.items()})
        if sum(name in given for name in _KINDS) != 1 or bool(check.run) != bool(check.before):
            fix = "Give never-run, or run with before, or never-edit, or never-write."
            raise InvalidValueError("a check is of exactly one kind", fix)
        if check.files and not (check.run or check.never_write):
            raise InvalidValueError("files goes only with never-write or run", "Leave it out.")
        for script in filter(None, check[:3]):
            commands_of(script)
        for glob in filter(None, (check.never_edit, check.files)):
            _matcher(glob)
        return check

    def as_json(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}

    def __str__(self) -> str:
        if self.run:
            after = f", after an edit of {self.files}" if self.files else ""
            return f"run `{self.run}` before `{self.before}`{after}"
        if self.never_write:
            return f"never write `{self.never_write}`" + (self.files and f" in {self.files}")
        return (
            f"never run `{self.never_run}`" if self.never_run else f"never edit {self.never_edit}"
        )


class Judge:
    """Follows one session. `missing` has the commands not run since its last edit, if any."""

    def __init__(self, check: Check, paths: ProjectPaths, missing: list[int] | None = None) -> None:
        self._check, self._paths, self.missing = check, paths, missing

    def concerns(self, path: str, words: Words) -> bool:
        """Return False if a step with this path and these words cannot matter to the check."""
        check = self._check
        if words:
            return runs_any(filter(None, check[:3]), words)
        return not check.never_run and self._edits(Step(path), check.never_edit or check.files)

    def verdict(self, step: Step) -> bool | None:
        """Return True if the step follows the rule, False if it breaks it, and else None."""
        check = self._check
        if check.never_run:
            return False if self._runs(step, check.never_run) else None
        if check.run:
            is_occasion = self.missing is not None and self._runs(step, check.before)
            return not self.missing if is_occasion else None
        if step.words:
            return None
        text = check.never_write
        is_added = not text or step.new.count(text) > (step.old or "").count(text)
        return False if is_added and self._edits(step, check.never_edit or check.files) else None

    def note(self, step: Step, *, has_failed: bool = False) -> None:
        """Take note of a step that was carried out."""
        check = self._check
        if not check.run:
            return
        # With no glob to tell code from logs, `make lint > log` would undo its own run.
        is_edit = not step.words and (check.files or not step.is_side_effect)
        if is_edit and self._edits(step, check.files):
            self.missing = [*range(len(commands_of(check.run)))]
        elif self.missing is not None and not has_failed and self._runs(step, check.before):
            self.missing = None
        elif self.missing and step.words:
            done = _matched(check.run, step.words) | _matched(check.run, launched(step.words))
            self.missing = [number for number in self.missing if number not in done]

    def _runs(self, step: Step, script: str) -> bool:
        is_it = step.words and _matched(script, step.words)
        return bool(is_it) and self._paths.name_of(step.path) is not None

    def _edits(self, step: Step, glob: str) -> bool:
        name = self._paths.name_of(step.path)
        if not glob:
            return name is not None
        names = filter(None, (name, step.path if glob[0] in "/~" else None))
        return any(_is_match(one, glob) or _removes(one, glob) for one in names)


def _is_match(name: str, glob: str) -> bool:
    # Most names lack a glob's plain text, and loading the matcher adds half to a guard's time.
    may_match = any(all(text in name for text in texts) for texts in _plain_texts(glob))
    return may_match and _matcher(glob)(name)


@cache
def _plain_texts(glob: str) -> list[list[str]]:
    return [re.split(r"\[.*\]|[*?/\\]", line) for line in _lines(glob)]


def _removes(name: str, glob: str) -> bool:
    """Return True if the name is of a removed folder, and a glob's path leads through it."""
    if not f"/{name}".endswith(ALL):
        return False
    folder = name.strip("/").split("/")[:-1]
    paths = (line.strip("/").split("/") for line in _lines(glob) if line[:1] not in "!*")
    return any(
        len(path) > max(len(folder), 1) and all(map(fnmatchcase, path, folder)) for path in paths
    )


@cache
def _lines(glob: str) -> list[str]:
    return [os.path.expanduser(one.strip()).removeprefix("./") for one in glob.split(",")]


def runs_any(scripts: Iterable[str], words: Words) -> bool:
    """Return True if these words run any command of these scripts."""
    forms = {words, launched(words)}
    return any(_matched(script, form) for script in scripts for form in forms)


@lru_cache(maxsize=65_536)
def _matched(script: str, words: Words) -> frozenset[int]:
    """Return the numbers of those commands of a check that these words run."""
    return frozenset(n for n, one in enumerate(commands_of(script)) if matches(one, words))


@cache
def commands_of(script: str) -> list[Words]:
    from mindpane_store.text.parsing.shell import commands_in, is_valid

    if not is_valid(script) or not (commands := commands_in(script)):
        cause = f"the check's command {script!r} does not parse as a shell command"
        raise InvalidValueError(cause, "Close its quotes and brackets, and name a program.")
    return commands


@cache
def _matcher(glob: str) -> Callable[[str], bool]:
    """Compile globs, separated by commas, that are written as in `.gitignore`."""
    from pathspec import GitIgnoreSpec

    fix = "Write it as in .gitignore, and put a comma between several."
    try:
        spec = GitIgnoreSpec.from_lines(_lines(glob))
    except ValueError:
        spec = None
    if not spec or "{" in glob or not any(pattern.include for pattern in spec.patterns):
        raise InvalidValueError(f"the check's glob {glob!r} does not parse", fix)
    return cache(spec.match_file)
