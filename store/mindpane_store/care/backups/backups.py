"""Make, list, check and restore backups."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from mindpane_store.activity.sources.kept import copies_dir
from mindpane_store.care.backups import encryption, names
from mindpane_store.care.backups.archive import Manifest, read_archive, sealed_archive
from mindpane_store.care.backups.contents import (
    DATA,
    DEFAULT_FOLDER,
    PROJECT,
    ArchiveLayout,
    is_internal,
)
from mindpane_store.care.backups.names import Backup
from mindpane_store.care.backups.restore import Restore, empty_folder
from mindpane_store.care.backups.snapshot import Snapshot, scratch_file
from mindpane_store.errors import (
    ConflictError,
    InvalidValueError,
    NotFoundError,
    explained,
)
from mindpane_store.files import disk
from mindpane_store.files.lease import Lease
from mindpane_store.files.locations import StrPath, absolute
from mindpane_store.files.names import user_files
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.config import known_settings
from mindpane_store.state.config.settings import Settings

BackupList = list[Backup]


class Backups:
    """The backups of a data folder.

    Methods take a backup's path, or a prefix of its name. An encrypted one needs `identity`, the
    file that holds the secret key, or `passphrase`.
    """

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        now: Callable[[], datetime],
        scrub: Callable[[Snapshot, Manifest], None] = lambda snapshot, manifest: None,
    ) -> None:
        self._scrub = scrub  # Takes out what has been erased since the backup was made.
        self._workspace, self._settings, self._now = workspace, settings, now

    @property
    def folder(self) -> Path:
        named = self._settings.value(known_settings.BACKUP_FOLDER).strip()
        return absolute(self._workspace.data_dir / os.path.expanduser(named or DEFAULT_FOLDER))

    def layout(self) -> ArchiveLayout:
        return ArchiveLayout(self._workspace, [self.folder])

    def list(self) -> BackupList:
        """Return the backups of all projects, newest first."""
        found = []
        for entry in user_files(self.folder, (names.PLAIN, ".tgz", ".age")):
            with suppress(FileNotFoundError):
                found.append((names.describe(Path(entry.path)), entry.stat().st_mtime_ns))
        found.sort(key=lambda pair: (pair[0].created_at, pair[1]), reverse=True)
        return [backup for backup, _ in found]

    def own(self) -> BackupList:
        """Return the backups of this data folder that were made with this project or with none."""
        series = (self._series(), names.series_of(self._workspace.data_dir, None))
        return [backup for backup in self.list() if backup.series in series]

    def create(
        self,
        output: StrPath | None = None,
        *,
        recipients: Sequence[str] | None = None,
        passphrase: str | None = None,
        progress: Progress = no_progress,
    ) -> Backup:
        """Make a backup. `recipients` are age public keys; by default, `backup.recipients`."""
        if passphrase is not None and (recipients or not passphrase):
            fix = "Give either public keys, or a passphrase that is not empty."
            raise InvalidValueError("that cannot encrypt a backup", fix)
        place = absolute(output) if output else None
        return self._make(names.MANUAL, datetime.now(UTC), progress, place, recipients, passphrase)

    def safeguard(self, kind: str, progress: Progress = no_progress) -> Backup | None:
        """Make a backup before a large change. Return None if the folders are empty."""
        return None if self._is_empty() else self._make(kind, datetime.now(UTC), progress)

    def is_due(self, now: datetime) -> bool:
        is_wanted = self._settings.value(known_settings.BACKUP_DAILY)
        return is_wanted and not (self._has_daily(now) or self._is_empty())

    def daily(self, now: datetime | None = None) -> Backup | None:
        """Make today's backup and prune older daily ones. Return None if it was not due."""
        now = now or self._now()
        now = now if now.tzinfo else now.astimezone()
        if not self.is_due(now):
            return None
        data = self._workspace.data_folder
        claim = Lease(data.internal / f"daily-{self._series()}.lock")
        with data.lock():
            if not claim.take():
                return None
        try:
            if self._has_daily(now):
                return None
            made = self._make(names.DAILY, now, no_progress)
            older = [backup for backup in self._dailies() if backup.path != made.path]
            for backup in older[self._settings.value(known_settings.BACKUP_KEEP) - 1 :]:
                disk.remove(backup.path)
            return made
        finally:
            claim.release()

    def locate(self, file: StrPath) -> Path:
        if os.path.lexists(path := absolute(file)):
            return path
        found = [b.path for b in self.list() if b.path.name.startswith(os.fspath(file))]
        if len(found) == 1:
            return found[0]
        cause = f"starts the names of {len(found)} backups" if found else "there is no such backup"
        raise NotFoundError(cause, "See `mindpane backup list`.", Path(file))

    def protection(self, file: StrPath) -> str | None:
        """Return what is needed to open a backup: "key", "passphrase" or None."""
        with disk.opened(self.locate(file)) as source:
            return encryption.protection(source) if source else None

    def verify(
        self,
        file: StrPath,
        *,
        identity: StrPath | None = None,
        passphrase: str | None = None,
        progress: Progress = no_progress,
    ) -> Manifest:
        """Check every file of a backup against its manifest, and raise if one differs."""
        return self._read(self.locate(file), Snapshot(None), identity, passphrase, progress)

    def read(self, file: StrPath, path: Path) -> bytes | None:
        """Return one state file's content in an unencrypted backup, or None if it is not there."""
        folder = self._workspace.folder_of(path)
        name = (
            f"{DATA if folder is self._workspace.data_folder else PROJECT}/{folder.relative(path)}"
        )
        with scratch_file(self._workspace.data_folder.internal) as spool:
            self._read(self.locate(file), snapshot := Snapshot(spool), None, None, no_progress)
            return b"".join(snapshot.chunks(name)) if name in snapshot.files else None

    @contextmanager
    def prepare(
        self,
        file: StrPath,
        *,
        to: StrPath | None = None,
        with_project: bool | None = None,
        identity: StrPath | None = None,
        passphrase: str | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[Restore]:
        """Check a backup and work out what restoring it would change. It changes nothing.

        `to` is an empty folder that gets the data, with the project's files in its `.polpo/`.
        """
        path, backups, target = self.locate(file), self, self._workspace
        with ExitStack() as stack:
            if to is not None:
                target = Workspace(to, to, author=target.author, on_warning=target.on_warning)
                backups = Backups(target, Settings(target), self._now)
                stack.enter_context(empty_folder(target.data_dir))
                with_project = with_project is not False
            snapshot = Snapshot(stack.enter_context(scratch_file(target.data_folder.internal)))
            manifest = self._read(path, snapshot, identity, passphrase, progress)
            yield Restore(
                backups.layout(), backups.safeguard, path, manifest, snapshot, with_project
            )

    def restore(
        self,
        file: StrPath,
        *,
        to: StrPath | None = None,
        with_project: bool | None = None,
        identity: StrPath | None = None,
        passphrase: str | None = None,
    ) -> Backup | None:
        """Restore a backup, and return the backup that was made of the replaced state."""
        with self.prepare(
            file, to=to, with_project=with_project, identity=identity, passphrase=passphrase
        ) as restore:
            return restore.apply()

    def _read(
        self,
        path: Path,
        snapshot: Snapshot,
        identity: StrPath | None,
        passphrase: str | None,
        progress: Progress,
    ) -> Manifest:
        with ExitStack() as files:
            source: IO[bytes] | None = files.enter_context(disk.opened(path))
            if source is None:
                raise NotFoundError("there is no such backup", "See `mindpane backup list`.", path)
            if encryption.protection(source):
                plain = files.enter_context(scratch_file(self._workspace.data_folder.internal))
                encryption.decrypt(source, plain, identity, passphrase, path)
                source = plain
            manifest = read_archive(source, path, snapshot, progress)
        if snapshot.spool and self._workspace.erased.all():
            self._scrub(snapshot, manifest)
        return manifest

    def _make(
        self,
        kind: str,
        when: datetime,
        progress: Progress,
        output: Path | None = None,
        recipients: Sequence[str] | None = None,
        passphrase: str | None = None,
    ) -> Backup:
        project, data = self._project(), self._workspace.data_folder
        if recipients is None and passphrase is None:
            recipients = self._settings.value(known_settings.BACKUP_RECIPIENTS)
        keys = encryption.parse_recipients(recipients) if recipients else []
        encrypts = bool(keys or passphrase)
        named = output if output and not os.path.isdir(output) else None
        folder = named.parent if named else output or self.folder
        if named and os.path.lexists(named):
            raise ConflictError("already exists", "Name another file, or delete it.", named)
        if folder.is_relative_to(data.root):
            with data.lock():
                pass  # Taking the lock refuses a folder of a newer format.
        erasures, layout = self._workspace.erased.all(), self.layout()
        if kind == names.DAILY and folder.is_relative_to(data.root):
            # Each day's backup would repeat all the kept copies, on the disk that holds them.
            layout = ArchiveLayout(self._workspace, [folder, copies_dir(data, "")])
        with (
            explained("write the backup", named or folder),
            sealed_archive(layout, folder, when, project, keys, passphrase, progress) as temporary,
        ):
            if self._workspace.erased.all() != erasures:
                cause = "something was erased while the backup was being made"
                raise ConflictError(cause, "Make it again.", named or folder)
            ending = names.ENCRYPTED if encrypts else names.PLAIN
            path = named or names.free_name(folder, when, kind, project, self._series(), ending)
            os.replace(temporary, path)
            disk.sync_dir(folder)
            return names.describe(path)._replace(encrypted=encrypts)

    def _project(self) -> Path | None:
        """Return the project, or None if it has no state: such projects share one series."""
        project = ArchiveLayout(self._workspace).folders.get(PROJECT)
        return self._workspace.project_dir if project and os.path.isdir(project.root) else None

    def _series(self) -> str:
        return names.series_of(self._workspace.data_dir, self._project())

    def _dailies(self) -> BackupList:
        series = self._series()
        return [b for b in self.list() if (b.kind, b.series) == (names.DAILY, series)]

    def _has_daily(self, now: datetime) -> bool:
        return any(
            b.created_at.astimezone(now.tzinfo).date() == now.date() for b in self._dailies()
        )

    def _is_empty(self) -> bool:
        return all(map(is_internal, self.layout().files({})))
