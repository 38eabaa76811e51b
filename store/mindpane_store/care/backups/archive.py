"""The archive: a gzipped tar of `manifest.json`, `data/` and `project/`. Plain `tar` opens it."""

import gzip
import io
import json
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

from mindpane_store import system
from mindpane_store.care.backups import encryption
from mindpane_store.care.backups.contents import DATA, PROJECT, ArchiveLayout
from mindpane_store.care.backups.snapshot import Snapshot, capture, scratch_file
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.files.rewrite import rewrite
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE
from mindpane_store.text.parsing.dates import iso

MANIFEST = "manifest.json"
ARCHIVE_FORMAT = 1
_COMPRESSION = 3  # Higher levels take several times as long, and save only a tenth more space.
_USE_ANOTHER = "Nothing was changed. Use another backup; see `mindpane backup list`."


class DamagedBackupError(StoreError):
    """An archive is not a backup, or not the one that its manifest describes."""


class Manifest(NamedTuple):
    """The list of a backup's files.

    `files` holds each name's SHA-256, and `skipped` names what could not be read.
    """

    created_at: datetime
    data_dir: str
    project: str | None
    files: dict[str, str]
    skipped: list[str]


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
    """Copy the files, pack them, verify the result and encrypt it.

    Yield the synced archive, in `folder`. It is removed unless the caller renames it.
    """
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
        file = files.enter_context(open(temporary, "x+b", opener=partial(os.open, mode=0o600)))
        plain = files.enter_context(scratch_file(scratch)) if encrypts else file
        write_archive(plain, snapshot, manifest, _third(1, progress))
        read_archive(plain, folder, Snapshot(None), _third(2, progress))
        if encrypts:
            encryption.encrypt(plain, file, keys, passphrase, folder)
        file.flush()
        system.sync(file.fileno())
        yield temporary


def _third(index: int, progress: Progress) -> Progress:
    """Report one of three stages (copying, packing, verifying) as a third of one progress bar."""
    return lambda done, total: progress(100 * index + 100 * done // max(total, 1), 300)


def write_archive(
    output: IO[bytes], snapshot: Snapshot, manifest: Manifest, progress: Progress
) -> None:
    assert snapshot.spool
    fields = {"format": ARCHIVE_FORMAT, **manifest._asdict()}
    text = json.dumps(fields | {"created_at": iso(manifest.created_at)}, indent=1).encode()
    with (
        gzip.GzipFile("", "wb", _COMPRESSION, output, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        made = manifest.created_at.timestamp()
        tar.addfile(_member(MANIFEST, len(text), 0o600, made), io.BytesIO(text))
        for done, (name, copy) in enumerate(snapshot.files.items()):
            progress(done, len(snapshot.files))
            snapshot.spool.seek(copy.offset)
            tar.addfile(_member(name, copy.size, copy.mode, copy.modified), snapshot.spool)
    output.flush()


def _member(name: str, size: int, mode: int, modified: float) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, mode, int(modified)
    return member


def read_archive(
    source: IO[bytes], path: Path, snapshot: Snapshot, progress: Progress = no_progress
) -> Manifest:
    """Read an archive into `snapshot`, checking every name and checksum.

    Nothing is unpacked to disk.
    """
    size, text = source.seek(0, os.SEEK_END), None
    source.seek(0)
    try:
        with (
            gzip.GzipFile(fileobj=source, mode="rb") as unpacked,
            tarfile.open(fileobj=unpacked, mode="r:") as tar,
        ):
            for member in tar:
                progress(source.tell(), size)
                name = _checked_name(member, snapshot, path)
                content = tar.extractfile(member)
                if content and name == MANIFEST:
                    text = content.read(MAX_FILE_BYTES)
                elif content:
                    modified = member.mtime if 0 < member.mtime < 1e11 else 0
                    snapshot.add(name, disk.chunks(content), member.mode, modified)
            while unpacked.read(MEBIBYTE):
                pass  # gzip's own checksum is at the very end.
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
        cause = f"is damaged, or is not a mindpane backup ({error})"
        raise DamagedBackupError(cause, _USE_ANOTHER, path) from None
    manifest = _parse_manifest(text, path)
    for name in sorted(manifest.files.keys() | snapshot.files.keys()):
        if problem := _mismatch(name, manifest, snapshot):
            raise DamagedBackupError(f"is damaged: {name!r} {problem}", _USE_ANOTHER, path)
    return manifest


def _checked_name(member: tarfile.TarInfo, snapshot: Snapshot, path: Path) -> str:
    name = member.name.removeprefix("./")
    steps = name.split("/")
    if member.isdir() and name == ".":
        return name
    if {"", ".", ".."} & set(steps) or "\0" in name:
        problem = "would land outside the folder"
    elif member.isdir():
        return name
    elif not member.isfile() or member.issparse():
        problem = "is a link or a device, which could lead outside the folder"
    elif name != MANIFEST and (steps[0] not in (DATA, PROJECT) or len(steps) < 2):
        problem = "is in neither `data/` nor `project/`, so this is not a mindpane backup"
    elif name in snapshot.files:
        problem = "is there twice"
    else:
        return name
    raise DamagedBackupError(f"is refused: {member.name!r} {problem}", _USE_ANOTHER, path)


def _mismatch(name: str, manifest: Manifest, snapshot: Snapshot) -> str:
    if name not in snapshot.files:
        return "is missing"
    if name not in manifest.files:
        return "is not in the manifest"
    return "" if snapshot.files[name].sha256 == manifest.files[name] else "fails its checksum"


def _parse_manifest(text: bytes | None, path: Path) -> Manifest:
    try:
        fields = json.loads(text or b"")
        if fields["format"] > ARCHIVE_FORMAT:
            raise StoreError("was made by a newer mindpane", "Upgrade to restore it.", path)
        return Manifest(
            datetime.fromisoformat(fields["created_at"]),
            str(fields["data_dir"]),
            None if fields["project"] is None else str(fields["project"]),
            dict(fields["files"]),
            list(map(str, fields["skipped"])),
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        cause = f"has no readable {MANIFEST}, so it cannot be checked"
        raise DamagedBackupError(cause, _USE_ANOTHER, path) from None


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
