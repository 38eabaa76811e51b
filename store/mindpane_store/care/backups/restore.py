"""Bring the folders back to what a checked archive holds."""

import hashlib
import io
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from mindpane_store import system
from mindpane_store.care.backups import names
from mindpane_store.care.backups.archive import Manifest
from mindpane_store.care.backups.contents import (
    DATA,
    PROJECT,
    ArchiveLayout,
    is_carried,
    is_internal,
)
from mindpane_store.care.backups.snapshot import Snapshot
from mindpane_store.errors import ConflictError, ReadOnlyError, explained
from mindpane_store.files import disk
from mindpane_store.files.folder import FORMAT_VERSION
from mindpane_store.files.history.undo import RESTORE_NOTE
from mindpane_store.files.kinds import STATE_ENDINGS
from mindpane_store.files.locations import INTERNAL
from mindpane_store.files.markers import APPLIED, FORMAT, set_aside_broken_format
from mindpane_store.files.names import is_user_file
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.transaction import Write, apply_all

ADD, REPLACE, REMOVE = "add", "replace", "remove"
# These describe the user's files, so they go back in time with them. All else under
# `.internal/` (history, trash, what has already run) is only ever added to.
_FOLLOW_THE_FILES = (FORMAT, APPLIED, "formation")


class Difference(NamedTuple):
    action: str
    path: Path


class Restore:
    """A restore that is ready: `changes` is what it would do. Nothing happens until `apply`.

    `other_project` is the project whose `.polpo/` is in the archive and is being left out.
    """

    def __init__(
        self,
        layout: ArchiveLayout,
        safeguard: Callable[[str, Progress], names.Backup | None],
        source: Path,
        manifest: Manifest,
        snapshot: Snapshot,
        with_project: bool | None,
    ) -> None:
        self._layout, self._safeguard, self._snapshot = layout, safeguard, snapshot
        self.source, self.manifest = source, manifest
        self._ignores_case = {n: system.ignores_case(f.root) for n, f in layout.folders.items()}
        self.choose_project(with_project)

    def choose_project(self, with_project: bool | None) -> None:
        """Choose whether to restore `.polpo/`.

        With None, only the project that it came from gets it.
        """
        origin, here = self.manifest.project, os.path.realpath(self._layout.project_dir)
        wanted = origin == here if with_project is None else with_project
        restores_project = origin and wanted and PROJECT in self._layout.folders
        self._parts = (DATA, PROJECT) if restores_project else (DATA,)
        self.other_project = None if restores_project or origin == here else origin
        self._refuse_newer_format()
        self.changes = [
            Difference(action, self._layout.place(name)[1])
            for name, action in self._actions().items()
            if not is_internal(name)
        ]

    def summary(self) -> str:
        """Count the changes, as in `2 to add, 1 to remove`."""
        counts = Counter(change.action for change in self.changes)
        return ", ".join(f"{count} to {action}" for action, count in counts.items())

    def apply(self, progress: Progress = no_progress) -> names.Backup | None:
        """Restore all files or none.

        Return the backup of the earlier state, unless that was empty.
        """
        folders = [self._layout.folders[part] for part in self._parts]
        for folder in folders:
            set_aside_broken_format(folder)
            with folder.lock():
                pass  # A folder that cannot be written is refused before the long work.
        if not self._actions():
            return None
        before = self._safeguard(names.BEFORE_RESTORE, progress)
        with ExitStack() as locks:
            for folder in folders:
                locks.enter_context(folder.lock())
            writes = [self._write(name, action) for name, action in self._actions().items()]
            apply_all(self._layout.folders[DATA], writes, f"{RESTORE_NOTE}: {self.source.name}")
        return before

    def _write(self, name: str, action: str) -> Write:
        if action == REMOVE:
            return Write(*self._layout.place(name), None)
        copy, chunks = self._snapshot.files[name], partial(self._snapshot.chunks, name)
        return Write(*self._layout.place(name), chunks, copy.mode | 0o400, copy.modified)

    def _actions(self) -> dict[str, str]:
        actions, targets, hashes = {}, dict[str, str](), dict[str, str]()
        wanted = {n: c for n, c in self._snapshot.files.items() if self._covers(n)}
        for name, copy in wanted.items():
            folder, path = self._layout.place(name)
            folder.guard(path)
            real = os.path.realpath(path)
            if other := targets.get(target := self._identity(name)):
                if other != real and wanted[name].sha256 != hashes[target]:
                    cause = f"holds {other} and {real}, and this disk takes them for one file"
                    fix = "Restore it on a disk that tells upper from lower case, and rename one."
                    raise ConflictError(cause, fix, self.source)
                continue  # Two names may be links to one file, which must be replaced only once.
            targets[target], hashes[target] = real, copy.sha256
            if not os.path.exists(path):
                actions[name] = ADD
            elif _is_replaceable(name) and not _holds(path, copy.size, copy.sha256):
                actions[name] = REPLACE
        for name in sorted(self._layout.files({}).keys() - wanted.keys()):
            if (
                self._covers(name)
                and self._is_removable(name)
                and self._identity(name) not in targets
            ):
                actions[name] = REMOVE
        return actions

    def _identity(self, name: str) -> str:
        """Return a key that is equal for two names of one file."""
        real = os.path.realpath(self._layout.place(name)[1])
        return system.folded(real) if self._ignores_case[name.partition("/")[0]] else real

    def _covers(self, name: str) -> bool:
        return name.partition("/")[0] in self._parts and is_carried(name)

    def _is_removable(self, name: str) -> bool:
        """Return True for a state file, unless it is behind a link or the backup skipped it."""
        folder, path = self._layout.place(name)
        return (
            _is_replaceable(name)
            and is_user_file(path.name, STATE_ENDINGS)
            and Path(os.path.realpath(path.parent)).is_relative_to(os.path.realpath(folder.root))
            and not any(f"{name}/".startswith(f"{gap}/") for gap in self.manifest.skipped)
        )

    def _refuse_newer_format(self) -> None:
        for name in (f"{part}/.internal/{FORMAT}" for part in self._parts):
            with suppress(KeyError, ValueError, TypeError):
                version = json.loads(b"".join(self._snapshot.chunks(name)))["version"]
                if version > FORMAT_VERSION:
                    cause = f"holds format {version}; this mindpane writes {FORMAT_VERSION}"
                    raise ReadOnlyError(cause, "Upgrade to restore it.", self.source)


@contextmanager
def empty_folder(root: Path) -> Iterator[None]:
    """Refuse a folder that holds anything. If the block fails, leave it fit for another try."""
    existed = os.path.lexists(root)
    with explained("list the folder", root):
        if existed and os.listdir(root):
            fix = "Name a new folder, or restore over this one with --data-dir."
            raise ConflictError("is not empty", fix, root)
    try:
        yield
    except BaseException:
        for directory, _, files in os.walk(root, topdown=False):
            with suppress(OSError):
                if os.path.basename(directory) == INTERNAL and {*files} <= {"lock", ".gitignore"}:
                    for name in files:
                        os.unlink(Path(directory, name))
                if not existed or directory != str(root):
                    os.rmdir(directory)
        raise


def _is_replaceable(name: str) -> bool:
    return not is_internal(name) or name.split("/")[2].startswith(_FOLLOW_THE_FILES)


def _holds(path: Path, size: int, sha256: str) -> bool:
    with disk.opened(path) as file:
        if file is None or os.fstat(file.fileno()).st_size != size:
            return False
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest() == sha256
