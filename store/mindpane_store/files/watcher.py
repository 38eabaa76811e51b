"""Report which files changed, whoever changed them and however.

The truth is each file's signature. It is compared when an event names the file, and also on a
timer, because some changes raise no event.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.files.kinds import FileEvent, Kind, kind_of
from mindpane_store.limits import MEBIBYTE

RESCAN_SECONDS = 2.0
# A save by delete and create, or by truncate and write, must not look like a deletion.
GRACE_SECONDS = 0.15
_RESCAN_SHARE = 0.001  # The share of one core for rescans, so large folders get fewer.
_MAX_REMEMBERED = 2 * MEBIBYTE
# watchfiles wakes this often to look at its queue, so a shorter step costs more while idle.
_STEP_MS = 33
_TICK_MS = 500
_TICKS_BEFORE_RETRY = 60


class Area:
    """Directories whose files are of one kind; if None, of the kind that their names say.

    Only a `folder` of ours gets versions of the outside edits. Elsewhere, each name that it
    `wants` counts. A change in the area `named_in` may change which directories `find` gives.
    """

    def __init__(
        self,
        find: Callable[[], Iterable[str]],
        kind: Kind | None,
        folder: Folder | None = None,
        named_in: Area | None = None,
        wants: Callable[[str], bool] = bool,
    ) -> None:
        self._wants = wants
        self._find, self.kind, self.folder, self.named_in = find, kind, folder, named_in
        self.files: dict[str, dict[str, int]] = {}  # Directory, then name, to hashed signature.
        self.aliases: dict[str, list[str]] = {}  # A real directory to our names for it.
        self.links: dict[str, str] = {}  # A symbolic link to its real target.
        self.targets: dict[str, int] = {}  # Watched folders and inodes.
        self.next_scan = 0.0

    def kind_of(self, name: str) -> Kind | None:
        if self.folder:
            return kind_of(name, self.kind)
        return self.kind if self._wants(name) else None

    def suspects(self, *, everywhere: bool) -> list[str]:
        """List the paths that may have changed: in new or removed folders, or `everywhere`."""
        started, now = time.thread_time(), dict.fromkeys(self._find())
        due = [d for d in self.files | now if everywhere or (d in now) != (d in self.files)]
        deleted = [d for d in self.files.keys() - now if self.files[d] and not os.path.isdir(d)]
        self.files = {d: self.files.get(d, {}) for d in (*now, *deleted)}
        self.aliases = {}
        for directory in now:
            self.aliases.setdefault(os.path.realpath(directory), []).append(directory)
        self._aim()
        paths = [f"{d}/{name}" for d in due if d in self.files for name in self._differing(d)]
        if everywhere:
            pause = (time.thread_time() - started) / _RESCAN_SHARE
            self.next_scan = time.monotonic() + max(RESCAN_SECONDS, pause)
        return paths

    def named_by(self, paths: set[str]) -> Iterator[str]:
        yield from (link for link, target in self.links.items() if target in paths)
        for parent, name in map(os.path.split, paths):
            yield from (f"{alias}/{name}" for alias in self.aliases.get(parent, ()))

    def has_changed(self, path: str, patience: float) -> bool:
        """Return True if a file changed. A missing or empty one may return until `patience`."""
        directory, name = os.path.split(path)
        known = self.files.setdefault(directory, {})
        while True:
            signature = None if os.path.isdir(path) else _signature(path)
            current = hash(signature) if signature else None
            if (
                current == known.get(name)
                or (signature and signature[2])
                or time.monotonic() > patience
            ):
                break
            time.sleep(0.01)
        target = os.path.realpath(path) if os.path.islink(path) else None
        if self.links.pop(path, None) or target:
            self.links |= {path: target} if target else {}
            self._aim()
        before = known.pop(name, None)
        if current is not None:
            known[name] = current
        return current != before

    def look(self) -> None:
        """Take the files as they are now."""
        for directory in self._find():
            known = self.files[directory] = {}
            for entry, signature in self._listed(directory):
                if signature:
                    known[entry.name] = hash(signature)
                if entry.is_symlink():
                    self.links[entry.path] = os.path.realpath(entry.path)
        self.suspects(everywhere=False)

    def _aim(self) -> None:
        """Choose the directories to watch. For a missing one, watch its nearest existing parent."""
        self.targets = {}
        for directory in (*self.aliases, *map(os.path.dirname, self.links.values())):
            while not os.path.isdir(directory):
                directory = os.path.dirname(directory)
            with suppress(OSError):
                self.targets[directory] = os.stat(directory).st_ino

    def _differing(self, directory: str) -> set[str]:
        now = {entry.name: hash(found) for entry, found in self._listed(directory) if found}
        return {name for name, _ in now.items() ^ self.files[directory].items()}

    def _listed(self, directory: str) -> Iterator[tuple[os.DirEntry[str], disk.Signature | None]]:
        with suppress(OSError), os.scandir(directory) as entries:
            for entry in entries:
                if self.kind_of(entry.name) and not entry.is_dir():
                    yield entry, _signature(entry.path)


def _signature(path: str) -> disk.Signature | None:
    """Return a file's signature, ignoring SQLite's reset of the owner when root reads it."""
    found = disk.signature(path)
    return (found[0], 0, *found[2:]) if found and path.endswith(("-wal", "-shm")) else found


def _matching(root: Path, pattern: str) -> list[str]:
    parent = root / pattern.removesuffix("*")
    return [str(parent), *map(str, parent.glob("*/") if pattern.endswith("*") else ())]


class Watcher:
    """Reports the changes to files that happen after it is made."""

    def __init__(self, layouts: Mapping[Folder, Mapping[str, Kind]], more: Iterable[Area]) -> None:
        self._areas = [
            Area(partial(_matching, folder.root, pattern), kind, folder)
            for folder, layout in layouts.items()
            for pattern, kind in {"": None, **layout}.items()
        ] + list(more)
        # What files held at the start, so that just looking at a folder writes nothing to it.
        self._original: dict[Path, bytes] = {}
        for area in self._areas:
            area.look()
            if area.folder and area.kind is not Kind.SESSIONS:
                for path in (Path(d, name) for d, names in area.files.items() for name in names):
                    with suppress(StoreError):
                        if (data := area.folder.read(path)) and len(data) <= _MAX_REMEMBERED:
                            self._original[path] = data

    def changes(self, stop: threading.Event) -> Iterator[set[FileEvent]]:
        """Yield each batch of file events until `stop` is set."""
        while not stop.is_set():
            targets = self._targets()
            # What happened before the watch was in place raised no event, so look at everything.
            for number, paths in enumerate(events(targets, stop)):
                is_moved = any(path in targets or os.path.isdir(path) for path in paths)
                due = [a for a in self._areas if not number or a.next_scan <= time.monotonic()]
                if not (paths or due):
                    continue
                if found := self._check(paths, due, is_moved=is_moved):
                    yield set(found)
                    self._keep_versions(found)
                if self._targets() != targets:
                    break

    def _check(self, paths: set[str], due: list[Area], *, is_moved: bool) -> dict[FileEvent, Area]:
        found: dict[FileEvent, Area] = {}
        patience = time.monotonic() + GRACE_SECONDS
        for area in self._areas:
            suspects = set(area.named_by(paths))
            if area in due or is_moved or area.named_in in found.values():
                suspects.update(area.suspects(everywhere=area in due))
            for path in suspects:
                if (kind := area.kind_of(os.path.basename(path))) and area.has_changed(
                    path, patience
                ):
                    found[FileEvent(kind, Path(path))] = area
        return found

    def _targets(self) -> dict[str, int]:
        return {path: inode for area in self._areas for path, inode in area.targets.items()}

    def _keep_versions(self, changes: Mapping[FileEvent, Area]) -> None:
        for (kind, path), area in changes.items():
            # A read-only or untrusted file has no history, and is still watched.
            with suppress(StoreError):
                # Copying every session that another program writes would double the folder.
                if (folder := area.folder) and (
                    kind is not Kind.SESSIONS
                    or (path.suffix == ".json" and folder.journal(path).versions())
                ):
                    folder.observe(path, self._original.pop(path, None))


def events(directories: Collection[str], stop: threading.Event) -> Iterator[set[str]]:
    """Yield the paths that events name, or an empty set after each quiet tick.

    Unless `stop` is set, the end means that events may have been lost: look, and call again.
    """
    import watchfiles  # watchfiles imports asyncio, which is slow, so import it only to watch.

    try:
        for batch in watchfiles.watch(
            *directories,
            watch_filter=None,
            step=_STEP_MS,
            debounce=0,
            stop_event=stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            recursive=False,
            raise_interrupt=False,
            ignore_permission_denied=True,
        ):
            yield {path for _, path in batch}
            # A folder that is deleted and made again may have its old inode, but not its watch.
            if any(change is change.deleted and path in directories for change, path in batch):
                return
    except (OSError, RuntimeError) as error:  # A folder is gone, or the system has no watches left.
        for _ in range(1 if isinstance(error, FileNotFoundError) else _TICKS_BEFORE_RETRY):
            if not stop.wait(_TICK_MS / 1000):
                yield set()
