"""Which rows of the catalogue are wanted."""

import json
from collections.abc import Collection
from typing import NamedTuple

from mindpane_store.activity.catalog.origins import Origin, without_twins
from mindpane_store.activity.catalog.scope import Scope
from mindpane_store.state.memory.note_files import InstructionFiles
from mindpane_store.text.unicode import well_formed

HERE = "."  # As `project`: this one with its worktrees, and whatever belongs to no project.


class Filters(NamedTuple):
    """`source` matches the start of a kind, and `project` and `model` any part of the name.

    Times are of the last change. None stands for any. A `Listing` applies `hidden`, `scope`
    and `HERE`.
    """

    source: str | None = None
    project: str | None = None
    model: str | None = None
    after: float | None = None
    before: float | None = None
    archived: bool | None = None
    kinds: Collection[str] | None = None
    with_instructions: bool = False
    hidden: bool | None = False
    whole_project: str | None = None
    scope: Scope | None = None
    started_before: float | None = None
    folders: Collection[str] | None = None  # The whole paths of the projects that are wanted.

    def sql(self, origins: Collection[Origin]) -> tuple[str, list[object]]:
        """Return these filters as an SQL condition, with the values for its placeholders."""
        wanted = (
            str(origin.id)
            for origin in origins
            if origin.kind.startswith((self.source or "").lower())
            and (self.kinds is None or origin.kind in self.kinds)
            and (self.with_instructions or not isinstance(origin.source, InstructionFiles))
        )
        project = "" if self.project == HERE else self.project or ""
        conditions = {
            "instr(fold(project), fold(?))": well_formed(project),
            "instr(fold(model), fold(?))": self.model and well_formed(self.model),
            "updated_at >= ?": self.after,
            "updated_at < ?": self.before,
            "created_at < ?": self.started_before,
            "archived = ?": self.archived,
        }
        given = {test: value for test, value in conditions.items() if value not in (None, "")}
        # A plus keeps SQLite to the index that has the rows in order, and off that of projects.
        if self.whole_project is not None:
            given["+project = ?"] = self.whole_project
        if self.folders is not None:
            given["+project IN (SELECT value FROM json_each(?))"] = json.dumps([*self.folders])
        tests = f"origin IN ({', '.join(wanted)})", *given, without_twins(origins)
        return " AND ".join(tests), [*given.values()]
