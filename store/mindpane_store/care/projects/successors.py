"""Find the repository that a folder which is gone has become, by its first commit."""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.git import git
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.moves import is_within
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.projects.addresses import lines_of
from mindpane_store.model.sessions.summary import SessionSummary
from mindpane_store.steering.instructions.projects import with_sessions
from mindpane_store.text.parsing.shapes import an_object

# A log's header, the status that an agent is given at its start, or the output of `git commit`.
_COMMIT = re.compile(
    rb'(?:"commit_hash": ?"|Recent commits:\\n|\[[\w./-]+ (?:\(root-commit\) )?)([0-9a-f]{7,40})\b'
)
_MOST_COMMITS = 50


class FirstCommits:
    """Remembers each project's first commit, to recognise the project after its folder moves."""

    def __init__(self, workspace: Workspace) -> None:
        self._project = os.path.realpath(workspace.project_dir)
        self._state = state = workspace.state_folder
        self._file: JsonFile[dict[str, Any]] = JsonFile(
            state, state.root / "first-commits.json", an_object
        )

    def learn_listed(self, catalog: Catalog) -> None:
        """Learn this project, and those that the catalogue has already. No log is read."""
        listed = catalog.database.recovering(lambda: with_sessions(catalog))
        self.learn([self._project, *(project.path for project in listed)])

    def learn(self, projects: Iterable[str]) -> None:
        """Record those that are not known yet. A failure is a warning, as no work depends on it."""
        with self._state.warn_on_failure():
            known = self._file.read()
            new = {p: first for p in projects if p not in known and (first := _first_commit(p))}
            if new:
                self._file.edit(lambda raw: raw.update(new))

    def successor(self, session: SessionSummary, projects: list[str]) -> tuple[str, str] | None:
        """Return the old and the new path of a session's project, if it is one of `projects` now.

        If we never saw the old folder, a commit that the session's log names stands in.
        """
        folder = session.project
        if not os.path.isabs(folder) or os.path.isdir(folder):
            return None
        known = self._file.read()
        old = max((top for top in known if is_within(folder, top)), key=len, default=folder)
        if os.path.isdir(old):  # A part of a repository was removed, and nothing has moved.
            return None
        named = [] if old in known else _commits_in(Path(session.path))
        for project in projects:
            if not is_within(old, project) and (first := _first_commit(project)):
                has_named = named and git(
                    project, "rev-list", "-1", "--ignore-missing", *named, "--"
                )
                if has_named or first == known.get(old):
                    return old, project
        return None


def _first_commit(project: str) -> str:
    if not os.path.lexists(f"{project}/.git"):
        return ""
    return git(project, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--").strip()


def _commits_in(log: Path) -> list[str]:
    lines = lines_of(log) if ".json" in log.name else ()
    return [*islice((c.decode() for line in lines for c in _COMMIT.findall(line)), _MOST_COMMITS)]
