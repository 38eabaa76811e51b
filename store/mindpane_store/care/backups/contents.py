"""Which files belong in a backup, and what they are called there."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from mindpane_store import system
from mindpane_store.care.backups.names import is_backup_name
from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk, locations
from mindpane_store.files.folder import Folder
from mindpane_store.files.foreign import is_config_copy
from mindpane_store.files.locations import INTERNAL
from mindpane_store.files.transaction import PLAN_PREFIX
from mindpane_store.files.workspace import Workspace

DATA, PROJECT = "data", "project"
DEFAULT_FOLDER = "backups"


def is_internal(name: str) -> bool:
    return name.split("/")[1] == INTERNAL


def is_carried(name: str) -> bool:
    """Return True if a backup includes this file: not a lock, leftover, backup or git file."""
    _, *steps = name.split("/")
    last = steps[-1]
    if last.endswith(disk.TEMPORARY_SUFFIX) or is_backup_name(last):
        return False
    if last.startswith(system.DELETED_PREFIXES):
        return False  # The backup's own scratch file is one, and would be copied into itself.
    if any(step.casefold() == ".git" for step in steps) or is_config_copy("/".join(steps)):
        return False
    is_plan = len(steps) == 2 and last.startswith(PLAN_PREFIX)
    is_passing = is_plan or last in ("lock", ".gitignore") or last.endswith(".lock")
    return steps[0] != INTERNAL or not is_passing


class ArchiveLayout:
    """Map files to their names in an archive: `data/` or `project/`, then the path within it."""

    def __init__(self, workspace: Workspace, left_out: Iterable[Path] = ()) -> None:
        self.project_dir = workspace.project_dir
        self.folders = {DATA: workspace.data_folder}
        if os.path.realpath(workspace.project_folder.root) != os.path.realpath(workspace.data_dir):
            self.folders[PROJECT] = workspace.project_folder
        others = [
            *left_out,
            *(folder.root for folder in self.folders.values()),
            workspace.data_dir / DEFAULT_FOLDER,
            locations.user_cache_dir(),
            locations.user_state_dir(),
        ]
        self._left_out = set(map(os.path.realpath, others))

    def place(self, name: str) -> tuple[Folder, Path]:
        part, _, relative = name.partition("/")
        return self.folders[part], self.folders[part].root / relative

    def files(self, skipped: dict[str, StoreError]) -> dict[str, str]:
        """Return the path of each file to back up, by name. Unreadable ones go into `skipped`."""
        return {name: entry.path for name, entry in self.entries(skipped) if _wanted(name, entry)}

    def entries(self, skipped: dict[str, StoreError]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Yield every file, whether or not a backup includes it. Links are followed."""
        for part, folder in self.folders.items():
            if os.path.isdir(folder.root):
                yield from _walk(self._left_out, folder, folder.root, part, skipped, ())


def all_in(
    folder: Folder, skipped: dict[str, StoreError]
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield every file in a folder with its relative name, including backups but not the cache."""
    missed: dict[str, StoreError] = {}
    if os.path.isdir(folder.root):
        cache = [os.path.realpath(locations.user_cache_dir())]
        for name, entry in _walk(cache, folder, folder.root, ".", missed, ()):
            yield name[2:], entry
    skipped |= {name[2:]: problem for name, problem in missed.items()}


def _walk(
    left_out: Collection[str],
    folder: Folder,
    directory: Path,
    prefix: str,
    skipped: dict[str, StoreError],
    above: tuple[str, ...],
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    real = os.path.realpath(directory)
    leads_back = any(Path(parent).is_relative_to(real) for parent in above)
    is_foreign = directory.name == ".git" or directory.name.endswith(disk.TEMPORARY_SUFFIX)
    if above and (real in left_out or leads_back or is_foreign):
        return
    try:
        folder.guard(directory)
        with explained("list the folder", directory), os.scandir(directory) as listing:
            entries = list(listing)
    except StoreError as problem:
        skipped[prefix] = problem
        return
    for entry in entries:
        name = f"{prefix}/{entry.name}"
        try:
            if entry.is_symlink():
                folder.guard(Path(entry.path))
        except StoreError as problem:
            skipped[name] = problem
            continue
        if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _walk(left_out, folder, Path(entry.path), name, skipped, (*above, real))
        else:
            yield name, entry


def _wanted(name: str, entry: os.DirEntry[str]) -> bool:
    is_file = os.path.isfile(entry) if entry.is_symlink() else entry.is_file()
    return is_file and is_carried(name)
