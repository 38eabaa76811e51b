"""The plan of an unpacking, to which each agent adds its sessions."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from mindpane_store.files.change import Edit
from mindpane_store.files.changes.step import Step
from mindpane_store.files.erased import Erased
from mindpane_store.files.moves import is_within, rebased
from mindpane_store.files.project_roots import ProjectFolders

NEW, SAME, GROWN, TWIN = "new", "unchanged", "brought_forward", "kept_as_two"


@dataclass
class Arrival:
    """An archive of the project at `origin` is laid out for the one at `project`.

    `folders` holds the project's folders here. `outcomes` counts sessions by agent and outcome.
    """

    origin: str
    project: str
    folders: ProjectFolders
    erased: Erased
    on_read: Callable[[], None]
    edits: list[Edit] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)

    def here(self, folder: str) -> str:
        """Return a folder's place here. An archive cannot name any outside the project."""
        is_inside = is_within(folder, self.origin) and ".." not in folder.split("/")
        return rebased(folder, self.origin, self.project) if is_inside else self.project
