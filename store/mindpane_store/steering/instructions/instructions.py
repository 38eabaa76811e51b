"""Which instruction files there are, and what each agent loads of them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mindpane_store import system
from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.reader import exceeds
from mindpane_store.agents.registry import find, require_instructions
from mindpane_store.errors import NotFoundError
from mindpane_store.files.locations import StrPath, absolute
from mindpane_store.files.project_roots import ProjectRoots, is_marked
from mindpane_store.files.workspace import Workspace
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.config.projects import KnownProjects
from mindpane_store.steering.instructions.file import InstructionFile
from mindpane_store.steering.instructions.inventory import STRAY, USERS, Inventory
from mindpane_store.steering.instructions.projects import Project, with_sessions

if TYPE_CHECKING:
    from mindpane_store.model.loading.loading import Loading

_QUICK_TO_READ = 500, 128 * MEBIBYTE  # In sessions and in bytes.


class Instructions:
    """Lists instruction files. `project` is the store's project, with links resolved."""

    def __init__(self, workspace: Workspace, catalog: Catalog, known: KnownProjects) -> None:
        self._workspace, self._catalog, self._known = workspace, catalog, known
        self.inventory = Inventory(workspace, catalog.database)
        self.inventory.on_change = lambda path: catalog.tracker.notice([path])
        self.project = os.path.realpath(workspace.project_dir)

    def projects(self, *, waits: bool = True) -> list[Project]:
        """List projects, latest first. Without `waits`, skip a large backlog of unread sessions."""
        catalog = self._catalog

        def read() -> list[Project]:
            catalog.tracker.scan()
            if waits or not exceeds(catalog.unread(), *_QUICK_TO_READ):
                catalog.describe()
            return with_sessions(catalog)

        worked_in = catalog.database.recovering(read)
        found = {project.path: project for project in worked_in}
        known = dict.fromkeys(map(str, self._known.list()), OWN_SOURCE)
        for path, kind in (known | self.inventory.remembered_projects()).items():
            found.setdefault(path, Project(path, [kind]))
        return list(found.values())

    def files(self, *, all_projects: bool = False, waits: bool = True) -> list[InstructionFile]:
        """List this project's instruction files, then the user's, then those of other projects."""
        if not all_projects:
            return self.inventory.files([self.project, USERS])
        return self.inventory.files(self._with([p.path for p in self.projects(waits=waits)]))

    def known_files(self) -> list[InstructionFile]:
        """List the instruction files of projects that were surveyed before, reading no session."""
        return self.inventory.files(self._with([]), deep=False)

    def _with(self, projects: list[str]) -> list[str]:
        named = {*projects, *filter(os.path.isabs, self.inventory.surveyed())}
        others = sorted(map(os.path.realpath, filter(os.path.isdir, named)))
        return [self.project, USERS, *others, STRAY]

    def list_for_search(self, projects: list[str]) -> bool:
        """Make the files of new `projects` searchable; by default, this one's and the user's."""
        if not projects:
            return bool(self.inventory.files([self.project, USERS, STRAY], deep=False))
        there = {os.path.realpath(p) for p in projects if os.path.isabs(p) and os.path.isdir(p)}
        return bool(self.inventory.files(sorted(there - {*self.inventory.surveyed()})))

    def find(self, path: Path) -> list[InstructionFile]:
        """Return the listed files that resolve to `path`, looking in its own project too."""
        real, here = system.real_path(path), str(_project_of(path.parent, self.project))

        def among(files: list[InstructionFile]) -> list[InstructionFile]:
            return [file for file in files if file.target == real]

        return (
            among(self.files())
            or among(self.inventory.files([here] if os.path.isdir(here) else []))
            or among(self.files(all_projects=True))
        )

    @staticmethod
    def start_in(folder: StrPath) -> Path:
        if not os.path.isdir(start := absolute(folder)):
            raise NotFoundError("there is no such folder", "Name one to start in.", start)
        return Path(os.path.realpath(start))

    def project_of(self, folder: Path) -> Path:
        return _project_of(folder, self.project)

    def loaded(
        self, kind: str, folder: StrPath | None = None, probe: Probe | None = None
    ) -> Loading:
        """Work out what an agent loads when it starts in `folder`; by default, in the project."""
        from mindpane_store.model.loading.loading import Loading

        agent, start = require_instructions(kind), self.start_in(folder or self.project)
        project = _project_of(start, self.project)
        nested = [Path(name) for name in self.inventory.nested(str(project))]
        approvals = self._workspace.approvals
        return Loading(agent, agent.rules, start, project, probe or Probe(), approvals, nested)

    def starts(self, project: str, probe: Probe) -> Iterable[tuple[str, Loading]]:
        """Return what each agent loads at a project's top, and wherever it would load more."""
        from mindpane_store.steering.instructions.survey import loadings

        nested = self.inventory.nested(project)
        return loadings(self._workspace, Path(project), nested, probe, with_users=True)

    def text_loaded(self, kind: str | None) -> str:
        """Return the text that an agent loads here. For an unknown agent, guess the usual files."""
        from mindpane_store.model.loading.loading import Loading

        top, probe = Path(self.project), Probe()
        if not (kind and (agent := find(kind)) and agent.instructions):
            return "\n".join(probe.text(top / f"{n}.md") for n in ("AGENTS", "CLAUDE", "GEMINI"))
        loading = Loading(agent, agent.rules, top, top, probe, self._workspace.approvals)
        return "\n".join(file.text for file in loading.files)


def _project_of(folder: Path, current: str) -> Path:
    """Return the folder's project. The current one may have been named, and need no marker."""
    place, roots, here = Path(os.path.realpath(folder)), ProjectRoots(), Path(current)
    root = roots.root_of(place)
    is_below = place.is_relative_to(here) and not roots.is_shared(here)
    return here if is_below and not (root.is_relative_to(here) and is_marked(root)) else root
