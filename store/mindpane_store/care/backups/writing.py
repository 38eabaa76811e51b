"""Write a backup's archive: copy the files, pack them, verify the result and encrypt it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from mindpane_store import system
from mindpane_store.care.backups import encryption
from mindpane_store.care.backups.archive import Manifest, read_archive, write_archive
from mindpane_store.care.backups.contents import DATA, ArchiveLayout
from mindpane_store.care.backups.snapshot import Snapshot, capture, scratch_file
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.progress import Progress


@contextmanager
def sealed_archive(
    layout: ArchiveLayout,
    folder: Path,
    when: datetime,
    project: Path | None,
    keys: list[Any],
    passphrase: str | None,
    progress: Progress,
) -> Iterator[Path]:
    """Yield a verified, synced archive in `folder`. It is removed unless the caller renames it."""
    data = layout.folders[DATA]
    scratch, encrypts = data.internal, bool(keys or passphrase)
    with ExitStack() as files:
        snapshot = Snapshot(files.enter_context(scratch_file(scratch)))
        capture(layout, snapshot, _third(0, progress))
        for problem in snapshot.skipped.values():
            cause = f"is not in the backup: {problem.cause}"
            data.warn(StoreError(cause, problem.fix, problem.path))
        sums = {name: copy.sha256 for name, copy in snapshot.files.items()}
        origin = os.path.realpath(project) if project else None
        manifest = Manifest(when, str(data.root), origin, sums, sorted(snapshot.skipped))
        disk.make_dirs(folder)
        temporary = folder / f".backup.{os.urandom(4).hex()}{disk.TEMPORARY_SUFFIX}"
        files.callback(temporary.unlink, missing_ok=True)
        file = files.enter_context(open(temporary, "x+b", opener=_private))
        plain = files.enter_context(scratch_file(scratch)) if encrypts else file
        write_archive(plain, snapshot, manifest, _third(1, progress))
        read_archive(plain, folder, Snapshot(None), _third(2, progress))
        if encrypts:
            encryption.encrypt(plain, file, keys, passphrase, folder)
        file.flush()
        system.sync(file.fileno())
        yield temporary


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _third(index: int, progress: Progress) -> Progress:
    """Report one of three stages (copying, packing, verifying) as a third of one progress bar."""
    return lambda done, total: progress(100 * index + 100 * done // max(total, 1), 300)
