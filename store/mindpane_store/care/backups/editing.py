"""Change what an existing backup holds."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from mindpane_store.care.backups.archive import read_archive, write_archive
from mindpane_store.care.backups.snapshot import Snapshot, scratch_file
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.progress import no_progress
from mindpane_store.files.rewrite import rewrite


def edit_backup(path: Path, edit: Callable[[Snapshot], bool]) -> None:
    """Rewrite a plain backup if `edit`, which may alter its files, returns True."""
    if path.suffix == ".age":
        raise StoreError("it is encrypted", path=path)

    def write(source: BinaryIO, out: BinaryIO) -> bool:
        with scratch_file(path.parent) as spool:
            manifest = read_archive(source, path, snapshot := Snapshot(spool))
            if not edit(snapshot):
                return False
            sums = {name: copy.sha256 for name, copy in snapshot.files.items()}
            write_archive(out, snapshot, manifest._replace(files=sums), no_progress)
        return True

    if signature := disk.signature(path):
        rewrite(path, write, signature, nullcontext)
