"""Every kind of storage in our folders, with its `scrub`. A test holds the code to this table."""

import gzip
import io
import json
import os
import zlib
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mindpane_store.care.backups import contents, encryption
from mindpane_store.care.backups.archive import (
    DamagedBackupError,
    Manifest,
    read_archive,
    write_archive,
)
from mindpane_store.care.backups.snapshot import Snapshot, scratch_file
from mindpane_store.care.erasure.order import DATA, Orders
from mindpane_store.care.erasure.scrubbing import (
    WHOLE,
    Item,
    OutOfReach,
    Scrub,
    ScrubResult,
    is_doomed_trash,
    scrub_history,
    scrub_nothing,
    scrub_packed,
    scrub_seen,
    scrub_text,
    scrub_turn,
)
from mindpane_store.care.leaks.unpacking import GZIP, ZSTANDARD, is_history
from mindpane_store.errors import StoreError
from mindpane_store.files.disk import TEMPORARY_SUFFIX
from mindpane_store.files.erased import is_exposed
from mindpane_store.files.journal import HEADER_START
from mindpane_store.files.progress import no_progress


def scrub_any(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Scrub a file of any form, chosen by its first bytes."""
    start = file.read(len(HEADER_START) + 200)
    file.seek(0)
    if start.startswith(ZSTANDARD):
        return scrub_packed(item, file, out)
    if start.startswith(GZIP) or encryption.protection(file):
        return scrub_backup(item, file, out)
    return (scrub_history if is_history(start) else scrub_text)(item, file, out)


def scrub_trash(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    return WHOLE if is_doomed_trash(item) else scrub_any(item, file, out)


def scrub_kept(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Scrub a kept copy. Line lengths stay, because forks point into it once it is put back."""
    return scrub_any(item._replace(keeps_lengths=".zst" in item.name), file, out)


def scrub_erasures(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Drop an old backup's unencrypted record of erasures, which could confirm a guess."""
    with suppress(ValueError, TypeError, LookupError):
        if item.made and any(map(is_exposed, json.load(file))):
            return WHOLE
    return ScrubResult()


def scrub_leftover(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    """Delete a half-written archive. Scrub any other leftover, as it may be the only copy."""
    is_packed = file.read(4).startswith((GZIP, ZSTANDARD, b"age-"))
    file.seek(0)
    return WHOLE if is_packed else scrub_any(item, file, out)


def scrub_backup(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    if encryption.protection(file):
        fix = "Make a new backup and delete this one. A restore here leaves out what was erased."
        raise OutOfReach("is encrypted, and may hold it", fix, item.path)
    with scratch_file(item.path.parent) as spool:
        snapshot = Snapshot(spool)
        try:
            manifest = read_archive(file, item.path, snapshot)
        except DamagedBackupError:
            return _other_archive(item, file)
        found = scrub_snapshot(item.orders, snapshot, manifest, is_ours=item.folder == DATA)
        if out and found:
            sums = {name: copy.sha256 for name, copy in snapshot.files.items()}
            write_archive(out, snapshot, manifest._replace(files=sums), no_progress)
        return found


def scrub_snapshot(
    orders: Orders, snapshot: Snapshot, manifest: Manifest, *, is_ours: bool = True
) -> ScrubResult:
    """Scrub a backup's files. `is_ours` is False for the backup of another data folder."""
    folders = {contents.DATA: DATA if is_ours else "", contents.PROJECT: manifest.project or ""}
    places, left = 0, None
    for name, copy in sorted(snapshot.files.items()):
        part, _, within = name.partition("/")

        def read(other: str, part: str = part) -> bytes | None:
            member = f"{part}/{other}"
            return b"".join(snapshot.chunks(member)) if member in snapshot.files else None

        item = Item(
            orders, folders[part], within, Path(name), read, manifest.created_at.timestamp()
        )
        data = read(within) or b""
        try:
            found = scrub(item, io.BytesIO(data), None)
        except StoreError as problem:
            left = OutOfReach(f"{name} in it {problem.cause}", "Delete the backup when you can.")
            continue
        if found.left:
            left = OutOfReach(f"{name} in it {found.left.cause}", "Delete the backup when you can.")
        if found.goes_whole:
            del snapshot.files[name]
        elif found:
            scrub(item, io.BytesIO(data), out := io.BytesIO())
            snapshot.add(name, [out.getvalue()], copy.mode, copy.modified)
        places += bool(found)
    return ScrubResult(places, left=left)


def _other_archive(item: Item, file: BinaryIO) -> ScrubResult:
    """Report an archive that is damaged or not ours, if what can be unpacked may hold the text."""
    scrubber, last, holds = item.scrubber(), b"", False
    file.seek(0)
    with suppress(OSError, EOFError, zlib.error), gzip.GzipFile(fileobj=file) as unpacked:
        while scrubber and not holds and (block := unpacked.read1(1 << 20)):
            holds, last = scrubber.holds(last + block), (last + block)[-scrubber.reach :]
    if holds or os.path.basename(item.name).startswith("mindpane-"):
        raise OutOfReach("is damaged or is no backup, and may hold it", "Delete it.", item.path)
    return ScrubResult()


class Storage(NamedTuple):
    """One kind of storage: its title, how to scrub it, and patterns for its files' names."""

    title: str
    scrub: Scrub
    patterns: str = ""  # Separated by spaces.


SESSION, BACKUP = "session", "backup"
# The first match wins. `~` stands for `.internal/`.
STORAGE = (
    Storage("leftover", scrub_leftover, f"*{TEMPORARY_SUFFIX}"),
    Storage(
        "record",
        scrub_nothing,
        "~lock ~*.lock ~.gitignore ~format.json ~migrations.json ~interrupted*.json"
        " ~dismissed-secrets.json open-sessions/* known-folders/* background/* erasure-keys.txt",
    ),
    Storage("record", scrub_erasures, "~erased.json"),
    Storage("undo record", scrub_any, "changes/*"),
    Storage(SESSION, scrub_text, "sessions/*"),
    Storage("memory", scrub_any, "memory/* memory.md"),
    Storage("history", scrub_history, "~history/*.log ~foreign/history/*.log"),
    Storage("draft", scrub_text, "~drafts/* ~foreign/drafts/*"),
    Storage("reviewed copy", scrub_seen, "~seen/*"),
    Storage("trash", scrub_trash, "~trash/*"),
    Storage("reply under way", scrub_turn, "~turns/*"),
    Storage("run log", scrub_text, "~schedule/*"),
    Storage("original", scrub_any, "~broken/* ~migrated/* ~broken-format.json"),
    Storage(
        "record",
        scrub_text,
        "~projects.json* ~formation.json* ~api-conversations.json* ~proactive.json* ~budget.json*",
    ),
    Storage("record", scrub_text, "~seen-extensions.json server-sizes/*"),
    Storage("kept copy", scrub_kept, "kept/*"),
    Storage(BACKUP, scrub_any, "backups/*"),
    Storage("skill", scrub_any, "skills/*"),
    Storage("theme", scrub_text, "themes/*"),
)
_AT_THE_TOP = Storage("state file", scrub_any)
UNKNOWN = Storage("file", scrub_any)  # Whatever else a person or a program has put there.


def storage_of(name: str) -> Storage:
    for storage in STORAGE:
        patterns = storage.patterns.replace("~", ".internal/").split()
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            return storage
    return UNKNOWN if "/" in name else _AT_THE_TOP


def scrub(item: Item, file: BinaryIO, out: BinaryIO | None) -> ScrubResult:
    return WHOLE if item.is_doomed() else storage_of(item.name).scrub(item, file, out)
