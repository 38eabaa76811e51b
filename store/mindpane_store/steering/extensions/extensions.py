"""Every agent's skills, subagents, commands, hooks, plugins and styles. Listing runs nothing."""

from __future__ import annotations

import os
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.agents.registry import installed, require_instructions, with_instructions
from mindpane_store.errors import ConflictError, NotFoundError, StoreError
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.loading.probe import Probe
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.extensions.history import History
from mindpane_store.steering.extensions.table import Cell, Row, rows_of
from mindpane_store.steering.instructions.instructions import Instructions

if TYPE_CHECKING:
    from mindpane_store.model.extensions.extension import Extension
    from mindpane_store.model.extensions.finder import Finder
    from mindpane_store.steering.extensions.arrivals import Arrivals

_ORDER = "skill", "subagent", "command", "hook", "plugin", "style"


class Extensions:
    def __init__(self, workspace: Workspace, instructions: Instructions, catalog: Catalog) -> None:
        self.workspace, self._instructions = workspace, instructions
        self.project = Path(instructions.project)
        self.history = History(catalog, instructions.project)

    @cached_property
    def arrivals(self) -> Arrivals:
        from mindpane_store.steering.extensions.arrivals import Arrivals

        return Arrivals(self.workspace, str(self.project), self.cells)

    def table(self, *, with_uses: bool = True) -> list[Row]:
        """Return a row for each extension, by kind and name."""
        cells = self.cells()
        kinds = {cell.agent for cell in cells}
        rows = rows_of(cells, self.history.tallies(kinds) if with_uses and cells else {})
        return sorted(rows, key=lambda r: (_ORDER.index(r.first.kind), r.first.name.casefold()))

    def cells(self) -> list[Cell]:
        """Return each agent's extensions. A file that cannot be read is reported and skipped."""
        record = self._instructions.inventory.cached(f"{self.project}/extensions", self._survey)
        for cause, fix, path in record["problems"]:
            self.workspace.warn(StoreError(cause, fix, path and Path(path)))
        return [*map(Cell._make, record["cells"])]

    def skill_usage(self) -> Counter[str]:
        """Count the uses of each skill in the sessions of all other agents."""
        typed = {cell.name for cell in self.cells() if cell.kind == "skill"}
        return self.history.skill_counts(with_instructions(), typed)

    def finder(self, kind: str, folder: Path | None = None, probe: Probe | None = None) -> Finder:
        """Read an agent's extensions afresh, for a start in `folder`; by default, the project."""
        from mindpane_store.steering.extensions.discovery import finder_for, own_agent

        agent = own_agent(self.workspace) if kind == OWN_SOURCE else require_instructions(kind)
        project = self._instructions.project_of(folder) if folder else self.project
        return finder_for(self.workspace, agent, folder or project, project, probe or Probe())

    def find(
        self, name: str, agent: str, kind: str | None = None, scope: str | None = None
    ) -> tuple[Finder, Extension]:
        """Find one by its name or its path. Of several with one name, the loaded one is meant."""
        finder = self.finder(agent)
        among = [o for o in finder.found if kind in (None, o.kind) and scope in (None, o.scope)]
        found = [one for one in among if one.name == name] or [
            one
            for one in among
            if name in (str(one.path), str(one.path.parent), one.name.partition("@")[0])
            or name in (one.name.rpartition(":")[2], one.fields.get("name"))
            or (one.hook and name in (one.hook.event, one.hook.command))
        ]
        found = [one for one in found if not one.off.startswith("shadowed")] or found
        title = finder.loading.agent.title
        if not found:
            cause = f"{title} has no {kind or 'extension'} {name!r}"
            raise NotFoundError(cause, "See `mindpane extensions list`.")
        if len(found) > 1:
            choices = "; ".join(f"the {one.kind} {one.name} in {one.path}" for one in found)
            fix = "Say which with --kind or --scope, or give its full name or its path."
            raise ConflictError(f"{name!r} has several meanings in {title}: {choices}", fix)
        return finder, found[0]

    def find_cell(self, cell: Cell) -> tuple[Finder, Extension]:
        finder = self.finder(cell.agent)
        for one in finder.found:
            if (one.kind, one.name, str(one.path)) == (cell.kind, cell.name, cell.path):
                return finder, one
        raise NotFoundError(f"the {cell.kind} {cell.name!r} is gone", "Look at the list again.")

    def _survey(self, probe: Probe) -> dict[str, object]:
        from mindpane_store.steering.extensions.cells import cells_of, with_scripts

        present = [*installed(), OWN_SOURCE]
        probe.variable("PATH")
        for agent in with_instructions().values():
            probe.exists(probe.home_of(agent))
        found: list[tuple[Finder, Cell, Extension]] = []
        problems: dict[str, StoreError] = {}
        for kind in dict.fromkeys([*present, *with_instructions()]):
            finder = self.finder(kind, probe=probe)
            # An agent that is not installed is shown only for a file that no other reads.
            known = set() if kind in present else {cell.identity for _, cell, _ in found}
            pairs = zip(cells_of(finder), finder.found, strict=True)
            found += ((finder, cell, one) for cell, one in pairs if cell.identity not in known)
            problems |= {str(problem): problem for problem in finder.problems}
        copies = Counter(name for name, _ in {(c[:2], c.identity) for _, c, _ in found})
        cells = [with_scripts(f, c, one) if copies[c[:2]] > 1 else c for f, c, one in found]
        told = [(p.cause, p.fix, p.path and os.fspath(p.path)) for p in problems.values()]
        return {"cells": cells, "problems": told}
