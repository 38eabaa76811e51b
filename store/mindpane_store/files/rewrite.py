"""Rewrite a file of any size for good, as an erasure must: no old version is kept."""

import os
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

from mindpane_store import system
from mindpane_store.errors import BrokenFileError, StoreError, explained
from mindpane_store.files import disk
from mindpane_store.text.parsing.config_document import is_config, parsed

# It streams the new content from the old, and returns False if there is nothing to change.
Rewriter = Callable[[BinaryIO, BinaryIO], bool]
Lock = Callable[[], AbstractContextManager[object]]


def rewrite(path: Path, write: Rewriter | None, before: disk.Signature, lock: Lock) -> bool:
    """Replace the file, or delete it if `write` is None. Return False if it changed meanwhile."""
    with explained("change", path):
        return _replace(path, write, before, lock) if write else _delete(path, before, lock)


def _replace(path: Path, write: Rewriter, before: disk.Signature, lock: Lock) -> bool:
    target = Path(os.path.realpath(path))
    # One name will do, so that the next run clears away what a killed one left.
    staged = target.with_name(f".{target.name[:100]}.erasing{disk.TEMPORARY_SUFFIX}")
    staged.unlink(missing_ok=True)
    try:
        with disk.opened(target) as file:
            if file is None:
                return False
            status = os.fstat(file.fileno())
            with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as out:
                if not write(file, out):
                    return False
                out.flush()
                disk.copy_owner_and_mode(status, out.fileno())
                system.sync(out.fileno())
        _require_same_shape(path, staged)
        with lock():
            if disk.signature(target) != before:
                return False
            if status.st_nlink > 1:
                _copy_in_place(staged, target)
            else:
                os.replace(staged, target)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        disk.sync_dir(target.parent)
        return True
    finally:
        staged.unlink(missing_ok=True)


def _copy_in_place(source: Path, target: Path) -> None:
    """Write into the target itself, because a rename would part it from its hard links."""
    with open(source, "rb") as new, open(target, "r+b") as old:
        shutil.copyfileobj(new, old)
        old.truncate()
        old.flush()
        system.sync(old.fileno())


def _delete(path: Path, before: disk.Signature, lock: Lock) -> bool:
    with lock():
        if disk.signature(path) != before:
            return False
        path.unlink()
    disk.sync_dir(path.parent)
    return True


def _require_same_shape(path: Path, staged: Path) -> None:
    """Refuse a result that breaks a config, or that adds, drops or nests any of its values."""
    if not is_config(path):
        return
    try:
        shape = _shape(parsed(disk.read_bytes(path), path))
    except StoreError:
        return  # It does not parse now, so there is no meaning to keep.
    try:
        is_same = _shape(parsed(disk.read_bytes(staged), path)) == shape
    except BrokenFileError:
        is_same = False
    if not is_same:
        cause = "erasing the text would break the file's structure"
        raise StoreError(cause, "Take the text out in an editor.", path)


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return tuple(map(_shape, value.values()))
    return [*map(_shape, value)] if isinstance(value, list) else None
