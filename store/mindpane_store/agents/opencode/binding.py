"""What ties opencode to a folder: the rows of its sessions and projects in `opencode.db`."""

from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.rows import changed_rows, is_writable
from mindpane_store.model.projects.binding import Binding
from mindpane_store.model.projects.relocation import Relocation

_FOLDERS = {"session": ("directory",), "project": ("worktree",), "workspace": ("directory",)}


class OpencodeBinding(Binding):
    def move_sessions(self, plan: Relocation) -> bool:
        def moved(row: dict[str, Any], value: Any) -> Any:
            return plan.moved(value) if isinstance(value, str) else value

        steps = [step for path in self._databases() for step in changed_rows(path, _FOLDERS, moved)]
        if not all(is_writable(Path(step.path), self.agent, plan.notes) for step in steps):
            return False
        plan.steps += steps
        # The files of its older versions stay as they are.
        return not any((home / "storage" / "session").is_dir() for home in self.homes)

    def _databases(self) -> list[Path]:
        return [path for home in self.homes for path in sorted(home.glob("opencode*.db"))]
