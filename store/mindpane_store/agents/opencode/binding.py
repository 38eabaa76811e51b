"""What ties opencode to a folder: the rows of its sessions and projects in `opencode.db`."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.rows import changed_rows, is_writable
from mindpane_store.agents.formats.sqlite import Database, querying
from mindpane_store.agents.opencode.rows import ArrivingRows, session_lines
from mindpane_store.files.changes.row_step import Rows
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.projects.arrival import Arrival
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.item import (
    ID,
    SESSION,
    Item,
)
from mindpane_store.model.projects.relocation import Relocation

_FOLDERS = {"session": ("directory",), "project": ("worktree",), "workspace": ("directory",)}
_PROJECT = """SELECT id FROM project WHERE worktree = ? UNION ALL SELECT project_id FROM session
    WHERE directory = ?1"""
_SET_UP_SECONDS = 60


class OpencodeBinding(Binding):
    configs = "opencode.json", "opencode.jsonc"
    travelling = {SESSION: rf"(?P<id>{ID})\.jsonl"}

    def move_sessions(self, plan: Relocation) -> bool:
        def moved(row: dict[str, Any], value: Any) -> Any:
            return plan.moved(value) if isinstance(value, str) else value

        steps = [step for path in self._databases() for step in changed_rows(path, _FOLDERS, moved)]
        if not all(is_writable(Path(step.path), self.agent, plan.notes) for step in steps):
            return False
        plan.steps += steps
        # The files of its older versions stay as they are.
        return not any((home / "storage" / "session").is_dir() for home in self.homes)

    def items(self, folders: ProjectFolders, homes: Sequence[Path]) -> Iterator[Item]:
        sql = "SELECT id, directory, time_updated FROM session ORDER BY time_created"
        for path in map(str, self._databases()):
            for row in querying(path, lambda database: database.rows(sql)):
                if row["directory"] in folders:
                    lines, time = (
                        partial(_lines, path, row["id"]),
                        (row["time_updated"] or 0) / 1000,
                    )
                    yield Item(row["directory"], f"{row['id']}.jsonl", lines, time)

    def set_up(self, project: str) -> None:
        """Only opencode knows its schema, and the id that it gives a repository."""
        if self._project_id(project) or not (program := shutil.which("opencode")):
            return
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                [program, "session", "list", "--pure"],  # With `--pure`, it loads no plugin.
                cwd=project,
                env=os.environ | {"PWD": project, "OPENCODE_DISABLE_MODELS_FETCH": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SET_UP_SECONDS,
            )

    def unpack_rows(self, items: Sequence[Item], plan: Arrival) -> bool:
        def planned(database: Database) -> tuple[list[str], ArrivingRows]:
            rows = ArrivingRows(database, plan, self._project_id(plan.project) or "global")
            return [rows.add(self.session_of(item), item) for item in items], rows

        if not (path := self.homes[0] / "opencode.db").exists():
            plan.notes.append(
                "opencode's sessions need its database, which unpacking has it make. "
                "If opencode is not installed, install it and unpack again"
            )
            return True
        outcomes, rows = querying(str(path), planned)
        if not rows.changes or is_writable(path, self.agent, plan.notes):
            plan.outcomes.update((self.agent.kind, outcome) for outcome in outcomes)
            plan.steps += [Rows(str(path), rows.changes)] if rows.changes else []
        return True

    def _project_id(self, project: str) -> str:
        if not (path := self.homes[0] / "opencode.db").exists():
            return ""
        return str(querying(str(path), lambda rows: rows.row(_PROJECT, project)).get("id", ""))

    def _databases(self) -> list[Path]:
        return [path for home in self.homes for path in sorted(home.glob("opencode*.db"))]


def _lines(path: str, session: str) -> Iterator[bytes]:
    return iter(querying(path, lambda database: session_lines(database, session)))
