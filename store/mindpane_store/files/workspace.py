"""The folders that one store works in."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mindpane_store.errors import InvalidValueError, ReadOnlyError, StoreError
from mindpane_store.files import disk, locations
from mindpane_store.files.approvals import Approvals
from mindpane_store.files.authors import LIBRARY
from mindpane_store.files.conventions import conventions_of
from mindpane_store.files.drafts import DraftFile
from mindpane_store.files.erased import Erased
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.folder import Folder, Transform
from mindpane_store.files.foreign import ForeignFiles
from mindpane_store.files.locations import StrPath
from mindpane_store.files.project_roots import find_project_dir
from mindpane_store.files.transaction import finish_interrupted, is_interrupted

if TYPE_CHECKING:
    from mindpane_store.files.changes.writer import ChangeWriter

PENDING_CHANGE = "pending.json"
_UPGRADED = b"2"  # Release 0.1 left a folder's marker empty.


def _log_warning(problem: StoreError) -> None:
    logging.getLogger("mindpane_store").warning("%s", problem)


class Workspace:
    """A data folder, a project, and the user's own state folder."""

    def __init__(
        self,
        data_dir: StrPath | None = None,
        project_dir: StrPath | None = None,
        *,
        author: str = LIBRARY,
        on_warning: Callable[[StoreError], None] = _log_warning,
    ) -> None:
        self.data_dir = locations.find_data_dir(data_dir)
        self.project_dir = find_project_dir(project_dir)
        self.author, self.on_warning = author, on_warning
        self._is_upgrading = False
        self.erased = Erased(self.data_dir)
        self.conventions = conventions_of(self.data_dir)
        self.data_folder = Folder(self.data_dir, warn=self.warn, author=author)
        self.project_folder = Folder(
            self.project_dir / locations.PROJECT_STATE,
            warn=self.warn,
            author=author,
            private=False,
            guard=lambda path: self.approvals.check_links(self.project_dir, path),
        )
        self.data_folder.before_lock = self._before_writing
        self.warn_on_failure = self.data_folder.warn_on_failure
        for folder in (self.data_folder, self.project_folder):
            folder.is_interrupted = partial(self._is_interrupted, folder)
            folder.finish_interrupted = self._finish_interrupted

    def warn(self, problem: StoreError) -> None:
        self.on_warning(problem)

    @property
    def folders(self) -> list[Folder]:
        """Return the data folder, and the project's folder if that is another."""
        is_one = self.project_folder.root == self.data_dir
        return [self.data_folder] if is_one else [self.data_folder, self.project_folder]

    def in_project(self, project: str) -> Self:
        """Return a workspace with this data folder and another project, or itself for the same."""
        if project in ("", str(self.project_dir)):
            return self
        return type(self)(self.data_dir, project, author=self.author, on_warning=self.warn)

    def draft(self, path: Path, part: str = "") -> DraftFile:
        folder = self.folder_for(path)
        return DraftFile(folder, path, part, self.erased, is_foreign=folder is self.foreign)

    def folder_of(self, path: Path) -> Folder:
        for folder in (self.project_folder, self.data_folder):
            if path.is_relative_to(folder.root):
                return folder
        fix = f"Name a file in {self.data_dir} or {self.project_folder.root}."
        raise InvalidValueError("is not a state file", fix, path)

    def folder_for(self, path: Path) -> Folder:
        """Return the folder that writes a file and keeps its history: ours or `foreign`."""
        if any(path.is_relative_to(folder.root) for folder in self.folders):
            return self.folder_of(path)
        state = next((p for p in path.parents if p.name == locations.PROJECT_STATE), None)
        return self.in_project(str(state.parent)).project_folder if state else self.foreign

    def lock_of(self, path: Path) -> Path | None:
        """Return the lock that a file's agent takes to rewrite it. The facade knows the agents."""
        return None

    def require_idle(self, folders: Sequence[str]) -> None:
        """Raise if an agent is at work in one of these folders. The facade knows the agents."""

    def notice_upgrade(self) -> None:
        """Bring what an earlier release stored up to date. The first write does this too."""
        known = disk.signature(self._known_here)
        is_old = not (known and known[2]) and os.path.isdir(self.data_folder.internal / "history")
        if not self._is_upgrading and (is_old or self.foreign.config_copies()):
            self._is_upgrading = True  # The upgrade takes the lock, which leads back here.
            try:
                with suppress(ReadOnlyError):  # A folder that cannot be written is still read.
                    self._upgrade()
                    disk.replace_file(self._known_here, _UPGRADED)
            except StoreError as problem:
                self.warn(problem)
            else:
                self._is_upgrading = False

    def _upgrade(self) -> None:
        """Migrate an earlier release's data. `Store` overrides this, because it has the backups."""

    def _before_writing(self) -> None:
        self.notice_upgrade()
        if not (self._is_upgrading or os.path.exists(self._known_here)):
            with suppress(StoreError):
                disk.replace_file(self._known_here, _UPGRADED)

    @cached_property
    def _known_here(self) -> Path:
        name = f"{checksum(os.path.realpath(self.data_dir)):08x}"
        return self.state_folder.root / "known-folders" / name

    @cached_property
    def foreign(self) -> ForeignFiles:
        def apply(title: str, transforms: dict[Path, Transform]) -> object:
            return self.changes.apply(title, transforms)

        parts = self.data_folder, self.project_dir, self.approvals, self.erased
        return ForeignFiles(*parts, self.lock_of, apply)

    @cached_property
    def changes(self) -> "ChangeWriter":
        """Return the write path for other agents' files, with the record of what it changed."""
        from mindpane_store.files.changes.log import ChangeLog
        from mindpane_store.files.changes.writer import ChangeWriter

        log = ChangeLog(self._changes_folder / PENDING_CHANGE, self.erased)
        parts = self.data_folder, self.erased, self.folder_for, self.lock_of, self.project_dir
        return ChangeWriter(log, *parts, self.require_idle)

    @cached_property
    def _changes_folder(self) -> Path:
        return self.state_folder.root / "changes" / self._known_here.name

    def has_interrupted_change(self) -> bool:
        return os.path.exists(self._changes_folder / PENDING_CHANGE)

    def _is_interrupted(self, folder: Folder) -> bool:
        both = self.data_folder, self.project_folder
        return (folder is both[0] and self.has_interrupted_change()) or is_interrupted(
            folder, *both
        )

    def _finish_interrupted(self) -> None:
        finish_interrupted(self.data_folder, self.project_folder)
        if self.has_interrupted_change():
            self.changes.finish_interrupted()

    @cached_property
    def state_folder(self) -> Folder:
        return Folder(locations.user_state_dir(), warn=self.warn, author=self.author)

    @cached_property
    def approvals(self) -> Approvals:
        return Approvals(self.state_folder)
