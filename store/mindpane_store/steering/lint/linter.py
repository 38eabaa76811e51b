"""Run every check on the instruction files, and plan the changes that mend what they find."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

from mindpane_store.agents.registry import installed, with_instructions
from mindpane_store.files.change import Change, Edit
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import resolve_id
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.loading.rules import INSTRUCTIONS, MEMORY, RULE
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.steering.instructions.instructions import Instructions
from mindpane_store.steering.lint import files as file_checks
from mindpane_store.steering.lint import notes, repeats
from mindpane_store.steering.lint.paths import ProjectPaths
from mindpane_store.steering.lint.problem import Problem
from mindpane_store.steering.lint.scripts import ProjectScripts
from mindpane_store.text.parsing.shapes import an_object


class Linter:
    def __init__(self, workspace: Workspace, instructions: Instructions) -> None:
        self._workspace, self._instructions = workspace, instructions
        path = workspace.data_dir / "dismissed-problems.json"
        self._dismissed = JsonFile(workspace.data_folder, path, an_object)

    def check(self, *, all_projects: bool = False, dismissed: bool = False) -> list[Problem]:
        """Return the problems by file and line. `dismissed` adds those that the user dismissed."""
        files, probe = self._instructions.files(all_projects=all_projects), Probe()
        present = installed()
        found = [*file_checks.unread(files, present)]
        # With no agent installed, as in CI, those that have a file of their own are checked.
        in_use = {*present} or {file.source for file in files}
        for project in {self._instructions.project, *filter(None, (f.project for f in files))}:
            for kind, loading in self._instructions.starts(project, probe):
                if kind in in_use or loading.agent.kind not in with_instructions():
                    found += file_checks.of_loading(loading, with_repeats=kind in present)
        read = [*{file.target: file for file in reversed(files) if file.trusted}.values()]
        found += (problem for file in read for problem in file_checks.of_file(file, probe))
        found += _of_prose(
            [file for file in read if file.role in (INSTRUCTIONS, RULE, MEMORY)], probe
        )
        unique = {(os.path.realpath(p.path), p.line, p.kind, p.subject): p for p in reversed(found)}
        hidden = {} if dismissed else self._dismissed.read()
        return sorted((p for p in unique.values() if p.id not in hidden), key=lambda p: p[:5])

    def find(self, prefix: str) -> Problem:
        problems = {p.id: p for p in self.check(all_projects=True, dismissed=True)}
        return problems[resolve_id(prefix, problems, "problem", "memory check")]

    def dismiss(self, problem: Problem) -> None:
        """Leave a problem out of every later check."""
        self._dismissed.edit(lambda ids: ids.update({problem.id: True}), "dismiss a problem")

    def mend(self, problems: Iterable[Problem]) -> Change:
        """Plan the remedies of these problems as one change."""
        # From the bottom up, so that each leaves the lines of the next where they were.
        remedies = sorted({p.remedy for p in problems if p.remedy}, key=lambda r: (-r.line, r))
        edits = [Edit.of_text(remedy.path, remedy.applied) for remedy in remedies]
        return Change(self._workspace, "mend instructions", edits)


def _of_prose(files: list[InstructionFile], probe: Probe) -> Iterator[Problem]:
    prose = [file for file in files if Path(file.path).suffix in (".md", ".mdc", "")]
    texts = {Path(file.path): probe.text(Path(file.path)) for file in prose}
    # A day's log repeats what topics say, and is about the past.
    texts = {path: text for path, text in texts.items() if path.parent.name != "daily"}
    memory = {
        path: texts[path] for f in prose if f.role == MEMORY and (path := Path(f.path)) in texts
    }
    for path, text in texts.items():
        yield from repeats.within_a_file(path, text)
        yield from notes.expired(path, text, date.today())
    yield from repeats.across_notes(memory)
    yield from notes.of_indexes(memory)
    agents = re.compile(rf"(?<![a-z])({'|'.join(['agents', *with_instructions()])})(?![a-z])")
    twins = {Path(f.path): texts[Path(f.path)] for f in prose if f.role == INSTRUCTIONS}
    yield from repeats.disagreements(twins | memory, agents)
    for project in {file.project for file in prose if file.project}:
        paths = ProjectPaths(Path(project), probe)
        scripts = ProjectScripts(paths, probe)
        for file in (f for f in prose if f.project == project and f.role != MEMORY):
            yield from _stale(Path(file.path), texts[Path(file.path)], file, paths, scripts)


def _stale(
    path: Path, text: str, file: InstructionFile, paths: ProjectPaths, scripts: ProjectScripts
) -> Iterator[Problem]:
    for line, name in paths.missing(text, Path(file.target).parent):
        problem, fix = (
            f"names {name}, which does not exist",
            "Correct the path, or remove the line.",
        )
        yield Problem(
            path, line, problem, fix, "missing-path", name, paths.remedy(path, line, name)
        )
    for line, command, name in scripts.missing(text):
        what = "script" if command.endswith("run") else "target"
        problem = f"runs `{command} {name}`, but the project has no such {what}"
        fix = "Correct the name, or remove the line."
        yield Problem(path, line, problem, fix, "missing-script", name)
