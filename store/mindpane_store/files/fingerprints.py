"""Tell that files have changed without reading them."""

import os
import time
from collections.abc import Container, Mapping
from pathlib import Path
from stat import S_ISREG
from zlib import crc32

from mindpane_store.errors import explained

# Any value that changes whenever a thing does: a hash of a file's status, or a row's time.
Fingerprint = int | str
Fingerprints = Mapping[str, Fingerprint]
Changes = Mapping[str, Fingerprint | None]  # None for what is gone.
Directories = Mapping[str, Mapping[str, int]]  # For each, its `fingerprints`.

# Two writes within one tick of the file system's clock can leave the same times and size.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def is_settled(changed_ns: int, now_ns: int) -> bool:
    """Return True if a file is old enough that another write would change its time."""
    return abs(now_ns - changed_ns) > (_TICK_NS if changed_ns % 10**9 else _COARSE_TICK_NS)


def fingerprints(directory: str, names: list[str], facts: Mapping[str, object]) -> dict[str, int]:
    """Map each regular file's name to a number that changes whenever it or its `facts` may have.

    Its path goes into the number, so no other file has the same.
    """
    found: dict[str, int] = {}
    try:
        descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return found
    now, stat, above = time.time_ns(), os.stat, checksum(directory)
    recently = now - _COARSE_TICK_NS
    encoded = os.fsencode("/".join(names)).split(b"/")
    for name, raw in zip(names, encoded, strict=False):  # This loop is a fifth of a search's time.
        try:
            status = stat(raw, dir_fd=descriptor)
        except OSError:
            continue
        changed = status.st_ctime_ns
        if changed > recently and not is_settled(changed, now):
            changed = now
        if S_ISREG(status.st_mode):
            found[name] = hash(
                (crc32(raw, above), changed, status.st_mtime_ns, status.st_size, status.st_ino)
            )
    os.close(descriptor)
    for name in facts.keys() & found.keys():
        found[name] ^= checksum(repr(facts[name]))
    return found


def by_path(directories: Directories, known: Container[object] = ()) -> dict[str, int]:
    """Map paths to fingerprints, leaving out those that are `known`."""
    return {
        f"{directory}/{name}": mark
        for directory, marks in directories.items()
        for name, mark in marks.items()
        if mark not in known
    }


def compare(since: Fingerprints, now: Fingerprints) -> Changes:
    before = dict(since if isinstance(since, dict) else since.items())
    if before == now:
        return {}
    changed = {address: mark for address, mark in now.items() if before.pop(address, None) != mark}
    return changed | dict.fromkeys(before)


def compare_files(since: Fingerprints, now: Directories) -> Changes:
    """Compare two scans by their fingerprints. Paths are all listed only if a file is gone."""
    recorded = list(since.values())
    changed = by_path(now, set(recorded))
    outdated = len(recorded) - (sum(map(len, now.values())) - len(changed))
    if outdated and outdated != sum(path in since for path in changed):
        return compare(since, by_path(now))
    return changed


def checksum(text: str) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"))


def names_in(directory: str) -> list[str]:
    """List a directory, or return nothing if it does not exist."""
    with explained("list the folder", Path(directory)):
        try:
            return os.listdir(directory)
        except (FileNotFoundError, NotADirectoryError):
            return []
