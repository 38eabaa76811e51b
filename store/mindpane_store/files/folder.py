"""A folder of state files, and the one write path that all of them use."""

import hashlib
import os
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from mindpane_store.errors import (
    ConflictError,
    LockTimeoutError,
    ReadOnlyError,
    StoreError,
    explained,
)
from mindpane_store.files import disk
from mindpane_store.files.authors import LIBRARY, acting_author
from mindpane_store.files.journal import OUTSIDE, Journal
from mindpane_store.files.lease import Lease
from mindpane_store.files.locations import INTERNAL
from mindpane_store.limits import MAX_FILE_BYTES, MEBIBYTE
from mindpane_store.text.parsing.encoding import code_page_error, decode_text, is_unicode
from mindpane_store.text.parsing.json_parse import loads

FORMAT_VERSION = 1
LOCK_TIMEOUT_SECONDS = 30.0
_ATTEMPTS = 20

Transform = Callable[[bytes | None], bytes | None]
Warn = Callable[[StoreError], None]


class _HeldLocks(threading.local):
    def __init__(self) -> None:
        self.roots: set[str] = set()


_held = _HeldLocks()


class Folder:
    """The data folder, a project's `.polpo/`, or the user's state folder.

    `guard` may refuse a path. `warn` hears of problems that do not stop the work.
    """

    def __init__(
        self,
        root: Path,
        *,
        warn: Warn,
        author: str = LIBRARY,
        private: bool = True,
        guard: Callable[[Path], None] = lambda path: None,
    ) -> None:
        self.root, self.warn, self.author, self.guard = root, warn, author, guard
        self.internal = root / INTERNAL
        self.is_interrupted: Callable[[], bool] = lambda: False
        self.finish_interrupted: Callable[[], None] = lambda: None
        self.before_lock: Callable[[], None] = lambda: None
        self.on_write: Callable[[Path], object] = lambda path: None
        self.lock_timeout = LOCK_TIMEOUT_SECONDS
        self.is_private = private
        self.dir_mode, self.file_mode = (0o700, 0o600) if private else (0o777, 0o666)
        self._not_unicode: set[Path] = set()
        self._journals = lru_cache(maxsize=16)(self._journal)

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def key_for(self, path: Path) -> str:
        """Return a flat file name that stands for `path` under `.internal/`."""
        digest = hashlib.sha256(os.fsencode(self.relative(path))).hexdigest()[:16]
        return f"{path.name[:40]}.{digest}"

    def journal(self, path: Path) -> Journal:
        return self._journals(path)

    def _journal(self, path: Path) -> Journal:
        log = self.internal / "history" / f"{self.key_for(path)}.log"
        self.guard(log)
        return Journal(log, self.relative(path), self.kept)

    def keeps_versions(self, path: Path) -> bool:
        return not path.is_relative_to(self.internal)

    def restorable(self, path: Path, copy: bytes | None, current: bytes | None) -> bytes | None:
        """Return what to write to the file, given content that was made from our copies of it."""
        return copy

    def kept(self, content: bytes | None) -> bytes | None:
        """Return the content as our copies of a file may store it."""
        return content

    @contextmanager
    def warn_on_failure(self) -> Iterator[None]:
        """Turn an error in a side task into a warning, so that the main work goes on."""
        try:
            yield
        except StoreError as problem:
            self.warn(problem)

    def refusal(self, path: Path) -> str | None:
        """Return why `guard` refuses the path, if it does, and also warn of it."""
        try:
            self.guard(path)
        except StoreError as problem:
            self.warn(problem)
            return str(problem)
        return None

    def read(self, path: Path) -> bytes | None:
        self.guard(path)
        return disk.read_bytes(path)

    def check_encoding(self, path: Path, data: bytes) -> None:
        """Warn, once for each file, if its content is not Unicode."""
        if data.isascii() or is_unicode(data):
            self._not_unicode.discard(path)
        elif path not in self._not_unicode:
            self._not_unicode.add(path)
            self.warn(code_page_error(path))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude all other writers of this folder. A thread may take it again while inside.

        What a killed writer left half done is finished first.
        """
        is_inside = os.path.realpath(self.root) in _held.roots
        while True:
            with self.bare_lock():
                if is_inside or not self.is_interrupted():
                    yield
                    return
            self.finish_interrupted()  # It takes the locks of both folders, in their order.

    @contextmanager
    def bare_lock(self) -> Iterator[None]:
        root = os.path.realpath(self.root)
        if root in _held.roots:
            yield
            return
        self.guard(self.internal / "lock")
        self.before_lock()
        with explained("write to the folder", self.root):
            self._prepare()
        cause = f"another writer has held the lock for {self.lock_timeout:g} seconds"
        refusal = LockTimeoutError(cause, "Wait for it or stop it, then try again.", self.root)
        with Lease(self.internal / "lock").holding(self.lock_timeout, refusal):
            _held.roots.add(root)
            try:
                self._refuse_newer_format()
                yield
            finally:
                _held.roots.discard(root)

    def update(
        self,
        path: Path,
        change: Transform,
        *,
        note: str = "",
        likely: bytes | None = None,
    ) -> bytes | None:
        """Apply `change` to the file's current bytes; None stands for no file.

        `change` runs again if an editor, which takes no lock, saves meanwhile. `likely` is
        content that the caller has cached: `change` gets that very object if it is current.
        """
        self.guard(path)
        with self.lock(), explained("save", path):
            for _ in range(_ATTEMPTS):
                old = likely if likely and disk.holds(path, likely) else disk.read_bytes(path)
                new = change(old)
                if new is old or new == old or self._commit(path, old, new, note):
                    self.on_write(path)
                    return new
        raise ConflictError("another program keeps changing it", "Try again in a moment.", path)

    def append(self, path: Path, addition: Callable[[], bytes]) -> None:
        """Add to a log in place: a rename could lose another program's append."""
        self.guard(path)
        with self.lock(), explained("save", path):
            _refuse_read_only(path)
            data = addition()
            disk.make_dirs(path.parent, self.dir_mode)
            disk.append_bytes(path, data, self.file_mode)
        self.on_write(path)

    def move(self, source: Path, target: Path) -> None:
        """Rename within the folder. It never overwrites."""
        self.guard(source)
        self.guard(target)
        with self.lock(), explained("move", source):
            if os.path.lexists(target):
                raise ConflictError("already exists", "Rename or delete it first.", target)
            disk.make_dirs(target.parent, self.dir_mode)
            os.rename(source, target)
            disk.sync_dir(target.parent)
            disk.sync_dir(source.parent)
        self.on_write(source)
        self.on_write(target)

    def observe(self, path: Path, before: bytes | None = None) -> None:
        """Keep the file as it is now, after an outside edit that replaced `before`."""
        if not self.keeps_versions(path) or self.journal(path).ends_with(self.read(path)):
            return
        with self.lock():
            journal = self.journal(path)
            if before is not None and not journal.versions():
                journal.keep(before)
            journal.keep(self.read(path))

    def _commit(self, path: Path, old: bytes | None, new: bytes | None, note: str) -> bool:
        refuse_unwritable(path, new)
        target = Path(os.path.realpath(path))
        journal = self.journal(path) if self.keeps_versions(path) else None
        # The old file stays open, to see what reaches it between the comparison and the rename.
        with disk.opened(target) as previous:
            seen = _written(previous)
            if journal:
                journal.keep(old, seen[0] if seen else None)
            if not self._replace(path, target, old, new):
                return False
            late = disk.read_all(previous, path) if previous and _written(previous) != seen else old
        if journal:
            # The save stands. If this fails, the next one keeps the version instead.
            with suppress(StoreError):
                if late != old:
                    journal.add(late, OUTSIDE, "saved at the same instant", sync=True)
                journal.add(new, acting_author.get() or self.author, note)
            if late != old:
                self.merge_late(target, old, late, new)
        return True

    def _replace(self, path: Path, target: Path, old: bytes | None, new: bytes | None) -> bool:
        if new is None:
            if not disk.holds(target, old):
                return False
            path.unlink()
            disk.sync_dir(path.parent)
            return True
        disk.make_dirs(target.parent, self.dir_mode)
        with disk.staged(target, new, self._mode_for(old, new)) as temporary:
            if not disk.holds(target, old):
                return False
            os.replace(temporary, target)
        disk.sync_dir(target.parent)
        return True

    def _mode_for(self, old: bytes | None, new: bytes) -> int:
        """Return the mode of a new file. Even in a project, one that holds a secret is private."""
        if self.is_private or old is not None:
            return self.file_mode
        from mindpane_store.text.masking import secrets_in

        return 0o600 if secrets_in(decode_text(new)) else self.file_mode

    def merge_late(
        self, target: Path, old: bytes | None, late: bytes | None, new: bytes | None
    ) -> None:
        """Carry over lines that were added to the old file as it was replaced, or else warn."""
        is_lines = target.suffix.lower() in (".md", ".jsonl")
        if is_lines and late and old is not None and new is not None and late.startswith(old):
            gap = b"\n" if new.rstrip(b"\0")[-1:] not in b"\r\n" else b""
            disk.append_bytes(target, gap + late[len(old) :])
        else:
            cause = "another program saved it at the same instant, and that save was replaced"
            self.warn(ConflictError(cause, "It is in `mindpane history`.", target))

    def _prepare(self) -> None:
        ignore = self.internal / ".gitignore"
        if not os.path.lexists(ignore):
            disk.make_dirs(self.root, self.dir_mode)
            disk.replace_file(ignore, b"*\n")

    def format_version(self) -> int:
        """Return the folder's format version, which is 1 if it has no marker."""
        marker = self.internal / "format.json"
        data = disk.read_bytes(marker)
        fields = loads(data, marker) if data else {"version": 1}
        version = fields.get("version") if isinstance(fields, dict) else None
        if not isinstance(version, int):
            raise StoreError("holds no format version", "Restore it from a backup.", marker)
        return version

    def _refuse_newer_format(self) -> None:
        if (version := self.format_version()) > FORMAT_VERSION:
            cause = f"the folder has format {version}; this mindpane writes {FORMAT_VERSION}"
            raise ReadOnlyError(cause, "Upgrade to a newer mindpane to change it.", self.root)


def _written(file: BinaryIO | None) -> tuple[float, int] | None:
    status = os.fstat(file.fileno()) if file else None
    return (status.st_mtime, status.st_size) if status else None


def refuse_unwritable(path: Path, content: bytes | None) -> None:
    """Refuse to write a read-only file, or content past the size limit."""
    if content and len(content) > MAX_FILE_BYTES:
        cause = f"the change would exceed the limit of {MAX_FILE_BYTES // MEBIBYTE} MiB"
        raise StoreError(cause, "Store less in this file.", path)
    _refuse_read_only(path)


def _refuse_read_only(path: Path) -> None:
    # A rename would get past the file's own permissions, which the user set for a reason.
    with suppress(FileNotFoundError, NotADirectoryError):
        if not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
            raise ReadOnlyError("the file is read-only", "Run `chmod u+w` on it first.", path)
