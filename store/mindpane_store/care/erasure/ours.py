"""Scrub what mindpane owns: its folders, its backups and its cache."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path

from mindpane_store.activity.catalog.database import Database, remove
from mindpane_store.care.backups.backups import Backups
from mindpane_store.care.backups.contents import all_in
from mindpane_store.care.backups.names import series_of
from mindpane_store.care.erasure.order import DATA, Orders
from mindpane_store.care.erasure.scrubbing import WHOLE, Item, OutOfReach, is_doomed_trash
from mindpane_store.care.erasure.storage import (
    BACKUP,
    scrub,
    scrub_backup,
    scrub_leftover,
    storage_of,
)
from mindpane_store.care.erasure.sweep import ErasedFile, Sweep, rewriting
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.lease import Lease
from mindpane_store.files.locations import INTERNAL, user_cache_dir

_WAIT_FOR_THE_INDEX_SECONDS = 30.0


def scrub_folder(sweep: Sweep, orders: Orders, key: str, folder: Folder) -> None:
    """Scrub a folder. Files come before their history, which a save would otherwise refill."""
    skipped: dict[str, StoreError] = {}
    names = [name for name, entry in all_in(folder, skipped) if _is_file_or_link(entry)]
    for name in sweep.counting(
        sorted(names, key=lambda name: (name.startswith((INTERNAL, "backups/")), name))
    ):
        path = folder.root / name
        item = Item(orders, key, name, path, partial(_read, folder))
        if name.startswith(f"{INTERNAL}/trash/") and path.is_symlink():
            _unlink_if_doomed(sweep, item)  # Only the link was deleted, so its target stays.
        else:
            sweep.file(item, storage_of(name).title, scrub, rewriting(folder.lock))
        if (scrubber := orders.scrubber()) and scrubber.holds(os.fsencode(name)) and path.exists():
            sweep.miss(path, OutOfReach("its name holds it", "Rename or delete the file."))
    for name, problem in skipped.items():
        sweep.miss(folder.root / name, problem)


def scrub_backups(
    sweep: Sweep, orders: Orders, backups: Backups, data: Folder, projects: list[Path]
) -> None:
    """Scrub the backups outside the data folder, where other data folders may keep theirs too."""
    if backups.folder.is_relative_to(data.root):
        return
    ours = {"", *(series_of(data.root, project) for project in (None, *projects))}
    for backup in backups.list():
        item = Item(orders, DATA if backup.series in ours else "", backup.path.name, backup.path)
        sweep.file(item, BACKUP, scrub_backup, rewriting())
    for path in backups.folder.glob(f".*{disk.TEMPORARY_SUFFIX}"):
        sweep.file(Item(orders, "", path.name, path), "leftover", scrub_leftover, rewriting())


def scrub_cache(sweep: Sweep, database: Database) -> None:
    """Delete every search cache, since another folder's may be this one's from before a move."""
    root = user_cache_dir()
    caches = [path for path in root.glob("*-*") if re.fullmatch(r".*-[0-9a-f]{8}", path.name)]
    for cache in caches:
        if sweep.changes:
            writer = Lease(cache / database.directory.name / "lock")
            is_alone = False
            with suppress(StoreError):
                is_alone = writer.take(_WAIT_FOR_THE_INDEX_SECONDS)
            with database.lock:
                database.reopen()
                # A running app makes a new one at once, which must not be taken for the old.
                remove(aside := _moved_aside(cache))
            writer.release()
            if not is_alone or aside.exists():
                fix = "Close other copies of mindpane, and delete this folder."
                sweep.miss(
                    aside if aside.exists() else cache,
                    OutOfReach("is in use or cannot be removed", fix),
                )
                continue
        sweep.report.erased[cache] = ErasedFile(cache, "search cache", WHOLE)


def _moved_aside(cache: Path) -> Path:
    with suppress(OSError):
        return cache.rename(cache.with_name(f"erased-{os.urandom(4).hex()}"))
    return cache


def _read(folder: Folder, name: str) -> bytes | None:
    return disk.read_bytes(folder.root / name)


def _is_file_or_link(entry: os.DirEntry[str]) -> bool:
    return os.path.isfile(entry) or (entry.is_symlink() and not os.path.exists(entry))


def _unlink_if_doomed(sweep: Sweep, item: Item) -> None:
    if is_doomed_trash(item):
        if sweep.changes:
            item.path.unlink()
        sweep.report.erased[item.path] = ErasedFile(item.path, "trash", WHOLE)
