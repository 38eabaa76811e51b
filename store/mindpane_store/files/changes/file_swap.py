"""Put new content in one file's place: staged beside it first, then swapped in."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from mindpane_store import system
from mindpane_store.errors import StoreError
from mindpane_store.files import disk

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


class WholeFile(bytes):
    """The content of a file that is copied or brought back as it was, with its mode."""

    mode: int

    @classmethod
    def of(cls, data: bytes, mode: int) -> "WholeFile":
        file = cls(data)
        file.mode = mode & 0o777
        return file


def staged_path(path: Path, change_id: str) -> Path:
    """Return where a change stages a file. The name has its id, so leftovers can be found."""
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name[:50]}.{change_id}{disk.TEMPORARY_SUFFIX}")


def missing_folders(path: Path) -> list[Path]:
    """Return the folders above a file that do not exist, innermost first."""
    return [folder for folder in Path(os.path.realpath(path)).parents if not folder.exists()]


def remove_empty(folders: list[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def stage(path: Path, staged: Path, data: bytes, *, private: bool) -> None:
    """Write and sync the new content. With `private`, only its owner may read it."""
    existing = path.stat() if path.exists() else None
    disk.make_dirs(staged.parent, 0o700 if private else 0o777)
    mode = 0o600 if private or existing else 0o666
    descriptor = os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, mode)
    try:
        if existing:
            disk.copy_owner_and_mode(existing, descriptor)
        elif isinstance(data, WholeFile):
            os.fchmod(descriptor, data.mode)
        if private:
            os.fchmod(descriptor, stat.S_IMODE(os.fstat(descriptor).st_mode) & ~_OTHERS)
        disk.write_all(descriptor, data)
        system.sync(descriptor)
    finally:
        os.close(descriptor)
    if not disk.holds(staged, data):
        raise StoreError("what was written did not read back", "Check the disk.", path)


def has_hard_links(path: Path) -> bool:
    return path.exists() and path.stat().st_nlink > 1


def swap_in(path: Path, staged: Path | None) -> None:
    """Make the staged file the current one, or remove the file if there is none."""
    target = Path(os.path.realpath(path))
    if staged is None:
        target.unlink()
    elif has_hard_links(target):
        _write_in_place(target, staged)
        staged.unlink()
    else:
        os.replace(staged, target)
    disk.sync_dir(target.parent)


def _write_in_place(target: Path, staged: Path) -> None:
    """Write into the file itself, because a rename would part it from its other names."""
    new = staged.read_bytes()
    with suppress(PermissionError):
        target.chmod(stat.S_IMODE(staged.stat().st_mode))
    with open(target, "r+b", buffering=0) as file:
        old = file.readall()
        try:
            _overwrite(file.fileno(), new, len(old))
        except OSError:
            _overwrite(file.fileno(), old, len(old))
            raise


def _overwrite(descriptor: int, data: bytes, old_size: int) -> None:
    # The padding covers the old end, so that the file parses even before it is cut to size.
    os.lseek(descriptor, 0, os.SEEK_SET)
    disk.write_all(descriptor, data.ljust(old_size, b"\n"))
    os.ftruncate(descriptor, len(data))
    system.sync(descriptor)


def is_half_written(path: Path, staged: Path) -> bool:
    """Return True if a write in place was cut short: the file starts as the staged one does."""
    if not (has_hard_links(path) and staged.exists()):
        return False
    now, new = path.read_bytes(), staged.read_bytes()
    is_padded = now == new.ljust(len(now), b"\n")
    # The system stops a write only between pages, and not after the staged file's next second.
    is_cut = len(now) > 4096 and now[:4096] == new[:4096]
    return is_padded or (is_cut and 0 <= path.stat().st_mtime - staged.stat().st_mtime < 1)
