"""What a model or an API client may be given. Every route to one filters by a `Scope`."""

from collections.abc import Collection
from dataclasses import dataclass

from mindpane_store.files.project_roots import ProjectFolders


@dataclass(frozen=True, eq=False)
class Scope:
    """The sessions and notes of `kinds` that belong to `project` and are not hidden.

    Kinds in `all_projects` are served wherever they belong. Kinds in `unplaced` are also served
    if they belong to no project. A listing applies it, and search masks secrets if it has one.
    """

    project: ProjectFolders
    kinds: Collection[str]
    all_projects: Collection[str] = ()
    unplaced: Collection[str] = ()

    def allows(self, kind: str, folder: str) -> bool:
        """Return True if a session or note of this source, made in this folder, is in scope."""
        if kind not in self.kinds:
            return False
        if kind in self.all_projects:
            return True
        return folder in self.project if folder else kind in self.unplaced
