"""A file's versions: list them, compare them, bring one back."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from mindpane_store import system
from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files import disk
from mindpane_store.files.changes.file_patch import taken_back
from mindpane_store.files.diff import unified, without_secrets
from mindpane_store.files.history.logs import logs
from mindpane_store.files.history.trash import TrashCan
from mindpane_store.files.history.undo import Undone, last_change, undo_in, undo_last
from mindpane_store.files.journal import OUTSIDE, Version, believable, identity
from mindpane_store.files.locations import StrPath, absolute
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.parsing.encoding import decode_text


class History:
    """A file is named by its path, or by its place in either folder, as in `memory.md`.

    A file elsewhere counts if it has a history, or if `adopt` says that it is an agent's.
    """

    def __init__(
        self, workspace: Workspace, trash: TrashCan, adopt: Callable[[Path], bool]
    ) -> None:
        self._workspace, self._trash, self._adopt = workspace, trash, adopt

    def locate(self, file: StrPath) -> Path:
        workspace = self._workspace
        folders = (workspace.project_folder, workspace.data_folder)
        given = system.as_stored(absolute(file))
        real = Path(os.path.realpath(given.parent), given.name)
        options = [given] if any(given.is_relative_to(f.root) for f in folders) else []
        for folder in folders:
            if real.is_relative_to(root := os.path.realpath(folder.root)):
                options.append(folder.root / real.relative_to(root))
        named = [system.as_stored(absolute(folder.root / file)) for folder in folders]
        inside = [p for p, f in zip(named, folders, strict=True) if p.is_relative_to(f.root)]
        known = (p for p in (*options, *inside) if self._is_known(p))
        path = next(known, None) or next(self._in_any_case([*options, *inside]), None)
        if path is None and not options and self._has_history_elsewhere(given):
            return given
        if path is None and not options and inside and not os.path.lexists(given):
            fix = f"Name a file in {workspace.data_dir} or {workspace.project_folder.root}."
            raise NotFoundError(f"there is no state file {os.fspath(file)!r}", fix)
        path = path or next(iter(options), given)
        if path.is_relative_to(workspace.folder_of(path).internal) or os.path.isdir(path):
            raise InvalidValueError("is not a state file", "Name one such as memory.md.", path)
        return path

    def files(self, limit: int | None = None) -> list[tuple[Path, Version]]:
        """List the files that have history with their newest versions, latest change first."""
        paths = ((log.path(), log.journal) for log in logs(self._workspace))
        found = ((path, journal.versions()[-1]) for path, journal in paths if path)
        newest = [*islice((pair for pair in found if pair[1].number), limit)]
        records = self._workspace.changes.log.newest_first()
        configs = {path for r in records for path in r.paths if self._is_foreign_config(path)}
        newest += [(path, self._all(path)[-1]) for path in configs]
        return sorted(newest, key=lambda pair: pair[1].time, reverse=True)[:limit]

    def versions(self, file: StrPath) -> list[Version]:
        """List a file's versions, newest first. The first is the file as it is, recorded or not."""
        return [version for version in reversed(self._all(self.locate(file))) if version.number]

    def content(self, file: StrPath, number: int) -> bytes | None:
        """Return the file's exact bytes at a version, or None if it did not exist then."""
        path = self.locate(file)
        folder = self._workspace.folder_for(path)
        if self._is_foreign_config(path):
            return ConfigVersions(self._workspace, path).content(number, folder.read(path))
        journal = folder.journal(path)
        if all(version.number != number for version in journal.versions()):
            versions = self._all(path)
            if versions and versions[-1].number == number:
                return folder.read(path)
        return journal.content(number)

    def text(self, file: StrPath, number: int, *, reveal: bool = False) -> str:
        """Return a version's text, with secrets in JSON masked unless `reveal` is set."""
        data = self.content(file, number) or b""
        hide = not reveal and self._may_hold_secrets(self.locate(file))
        return without_secrets(data) if hide else decode_text(data)

    def diff(
        self, file: StrPath, number: int, since: int | None = None, *, reveal: bool = False
    ) -> str:
        """Return the diff from version `since`, by default the one before, to version `number`."""
        path = self.locate(file)
        if since is None:
            since = max((v.number for v in self._all(path) if v.number < number), default=None)
        old = None if since is None else self.content(path, since)
        hide = not reveal and self._may_hold_secrets(path)
        return unified(old, self.content(path, number), hide_secrets=hide)

    def restore(self, file: StrPath, number: int) -> None:
        """Make that version the current one. What it replaces is kept, even if it is broken."""
        path = self.locate(file)
        folder = self._workspace.folder_for(path)
        if self._is_foreign_config(path):
            restored = partial(ConfigVersions(self._workspace, path).content, number)
        else:
            restored = partial(folder.restorable, path, self.content(path, number))
        folder.update(path, restored, note=f"restore version {number}")

    def last_change(self) -> Undone | None:
        """Return the change that `undo()` would take back."""
        return last_change(self._workspace, self._trash)

    def undo(self, file: StrPath | None = None) -> Undone:
        """Take back the last change, to one file or to any. Each call goes one further back."""
        if file is None:
            return undo_last(self._workspace, self._trash)
        return undo_in(self._workspace, self._trash, self.locate(file))

    def _is_foreign_config(self, path: Path) -> bool:
        return not self._workspace.folder_for(path).keeps_versions(path)

    def _all(self, path: Path) -> list[Version]:
        if self._is_foreign_config(path):
            return ConfigVersions(self._workspace, path).list()
        folder = self._workspace.folder_for(path)
        journal, current = folder.journal(path), folder.read(path)
        versions = journal.versions()
        if journal.ends_with(current) or (current is None and not versions):
            return versions
        found = disk.signature(path) or disk.signature(path.parent)
        number = versions[-1].number + 1 if versions else 1
        when = believable(found[0] / 1e9) if found else versions[-1].time
        return [*versions, Version(number, when, OUTSIDE, *identity(current), "")]

    def _has_history_elsewhere(self, path: Path) -> bool:
        if self._is_foreign_config(path):
            return os.path.exists(path) or bool(self._all(path))
        return self._adopt(path) or self._workspace.folder_for(path).journal(path).log.exists()

    def _is_known(self, path: Path) -> bool:
        return (
            os.path.lexists(path)
            or self._workspace.folder_for(path).journal(path).log.exists()
            or any(entry.path == path for entry in self._trash.list())
        )

    @staticmethod
    def _in_any_case(paths: list[Path]) -> filter[Path]:
        return filter(os.path.lexists, (existing_spelling(p.parent, p.name) for p in paths))

    def _may_hold_secrets(self, path: Path) -> bool:
        name = self._workspace.folder_for(path).relative(path).lower()
        return not name.endswith((".md", ".mdc")) and not name.startswith("sessions/")


class ConfigVersions:
    """The versions of another agent's config, which we never copy.

    Version 1 is the file as it is, less all of our changes. Each later one has one more of them.
    """

    def __init__(self, workspace: Workspace, path: Path) -> None:
        self._workspace, self._path = workspace, path
        self._records = workspace.changes.log.touching(path)

    def list(self) -> list[Version]:
        """Return them oldest first. All have the size that the file has now."""
        if not self._records:
            return []
        size = identity(self._workspace.foreign.read(self._path))
        first = Version(1, self._records[-1].time, OUTSIDE, *size, "")
        records = enumerate(reversed(self._records), 2)
        return [first, *(Version(n, r.time, r.author, *size, r.title, r.id) for n, r in records)]

    def content(self, number: int, current: bytes | None) -> bytes | None:
        """Return `current` with our keys as they were at that version."""
        later = len(self._records) + 1 - number
        if number < 1 or later < 0:
            fix = "Run `mindpane history` on the file to see its versions."
            raise NotFoundError(f"{self._path} has no version {number}", fix)
        for patch in filter(None, (r.patch_of(self._path) for r in self._records[:later])):
            current = taken_back(patch, self._workspace.erased, current, force=True)
        return current
