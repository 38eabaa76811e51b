"""Build and parse a backup's file name, which tells its time and kind even if it is encrypted."""

import hashlib
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from mindpane_store.files.names import slugify

MANUAL, DAILY = "manual", "daily"
BEFORE_RESTORE, BEFORE_MIGRATION = "before-restore", "before-migration"
PLAIN, ENCRYPTED = ".tar.gz", ".tar.gz.age"

_TIME = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(
    rf"mindpane-(\d{{8}}T\d{{6}}Z)-({MANUAL}|{DAILY}|{BEFORE_RESTORE}|{BEFORE_MIGRATION})"
    r"-(?:(.+)-)?([0-9a-f]{8})(?:\.\d+)?\.tar\.gz(?:\.age)?"
)


class Backup(NamedTuple):
    """One backup file. `project` is a name, and `series` identifies the folders that it covers."""

    path: Path
    created_at: datetime
    kind: str
    project: str
    series: str
    size: int
    encrypted: bool


def is_backup_name(name: str) -> bool:
    return name.startswith("mindpane-") and bool(_NAME.fullmatch(name))


def series_of(data_dir: Path, project: Path | None) -> str:
    folders = (os.fsencode(os.path.realpath(path)) for path in (data_dir, project) if path)
    return hashlib.sha256(b"\0".join(folders)).hexdigest()[:8]


def free_name(
    folder: Path, when: datetime, kind: str, project: Path | None, series: str, ending: str
) -> Path:
    label = f"{slugify(project.name)[:32]}-" if project else ""
    stem = f"mindpane-{when.astimezone(UTC):{_TIME}}-{kind}-{label}{series}"
    path, copy = folder / (stem + ending), 1
    while os.path.lexists(path):
        path = folder / f"{stem}.{(copy := copy + 1)}{ending}"
    return path


def describe(path: Path) -> Backup:
    """Describe a backup by its name.

    One that the user named counts as manual, and is never pruned.
    """
    status, encrypted = path.stat(), path.suffix.lower() == ".age"
    try:
        if match := _NAME.fullmatch(path.name):
            when = datetime.strptime(match[1], _TIME).replace(tzinfo=UTC)
            return Backup(path, when, match[2], match[3] or "", match[4], status.st_size, encrypted)
    except ValueError:
        pass
    when = datetime.fromtimestamp(status.st_mtime, UTC)
    return Backup(path, when, MANUAL, "", "", status.st_size, encrypted)
