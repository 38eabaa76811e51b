"""One pass over files: it looks at each, and unless it is a preview, replaces or removes it."""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mindpane_store.care.erasure.scrubbing import Item, OutOfReach, Scrub, ScrubResult
from mindpane_store.errors import StoreError, explained
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import is_settled
from mindpane_store.files.progress import Progress
from mindpane_store.files.rewrite import Lock, Rewriter, rewrite

_STAGED = f".erasing{disk.TEMPORARY_SUFFIX}"
WITH_SOURCES = "To change it, erase again with --sources."
_ATTEMPTS = 5
Thing = TypeVar("Thing")
Rewrite = Callable[[Path, Rewriter | None, disk.Signature], bool]


def rewriting(lock: Lock = nullcontext) -> Rewrite:
    """Return what rewrites one of our own files under its folder's lock."""
    return lambda path, write, before: rewrite(path, write, before, lock)


class ErasedFile(NamedTuple):
    path: Path
    what: str
    found: ScrubResult

    def as_json(self) -> dict[str, Any]:
        return {"path": self.path, "what": self.what, "removed": self.found.goes_whole}


@dataclass
class ErasureReport:
    """What an erasure did. `unreached` gives the cause and the fix for each file that it missed."""

    erased: dict[Path, ErasedFile] = field(default_factory=dict)
    unreached: dict[Path, str] = field(default_factory=dict)
    # The unreached files that are known to hold the text.
    left: list[ErasedFile] = field(default_factory=list)
    # Unreached targets of removed links, which a later pass cannot find.
    links: dict[Path, str] = field(default_factory=dict)

    @property
    def needs_sources(self) -> bool:
        return any(why.endswith(WITH_SOURCES) for why in self.unreached.values())

    def as_json(self) -> dict[str, Any]:
        return {
            "erased": [place.as_json() for place in self.erased.values()],
            "unreached": [{"path": path, "why": why} for path, why in self.unreached.items()],
        }


@dataclass
class Sweep:
    """One pass over files. `clean` has the signatures of those in which a pass found nothing."""

    clean: dict[object, object]
    progress: Progress | None = None
    changes: bool = field(kw_only=True)
    report: ErasureReport = field(default_factory=ErasureReport)

    def apart(self, name: object) -> "Sweep":
        """Return a sweep for other orders, with this report and its own clean files."""
        clean: Any = self.clean.setdefault(name, {})
        return replace(self, clean=clean)

    def counting(self, things: Collection[Thing]) -> Iterator[Thing]:
        for done, thing in enumerate(things, 1):
            yield thing
            if self.progress:
                self.progress(done, len(things))

    def miss(self, path: Path, problem: StoreError) -> None:
        self.report.unreached[path] = f"{problem.cause.rstrip('.')}. {problem.fix}".strip()

    def file(
        self,
        item: Item,
        what: str,
        scrub: Scrub,
        rewrite: Rewrite,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Scrub one file, and report the result. `check` raises if the file must not change now."""
        path = item.path
        try:
            with explained("change", path):
                if not path.name.endswith(_STAGED):
                    self._file(item, what, scrub, rewrite, check)
                elif self.changes:
                    path.unlink(missing_ok=True)
        except StoreError as problem:
            self.miss(path, problem)

    def _file(
        self, item: Item, what: str, scrub: Scrub, rewrite: Rewrite, check: Callable[[], None]
    ) -> None:
        path = item.path
        for _ in range(_ATTEMPTS):
            now, before = time.time_ns(), disk.signature(path)
            if before is None or self.clean.get(path) == before:
                return
            with disk.opened(path) as file:
                found = scrub(item, file, None) if file else ScrubResult()
            if found.left:
                self.miss(path, found.left)
            if not found:
                self.clean[path] = before if is_settled(before[1], now) and not found.left else None
                return
            try:
                check()
                _refuse_read_only(path)
            except StoreError:
                self.report.left.append(ErasedFile(path, what, found))
                raise
            target = Path(os.path.realpath(path)) if path.is_symlink() else None
            has_other_names = not target and path.stat().st_nlink > 1
            how = None if found.goes_whole else scrub
            if not self.changes or _change(item, how, rewrite, before):
                self.report.erased[path] = ErasedFile(path, what, found)
                if found.goes_whole and target:
                    self.miss(target, OutOfReach(f"is the file that {path} led to", "Delete it."))
                    self.report.links[target] = self.report.unreached[target]
                elif found.goes_whole and has_other_names:
                    fix = f"Find it with `find ~ -xdev -inum {before[3]}`, and delete it."
                    self.miss(path, OutOfReach("has a hard link, which still holds it", fix))
                    self.report.links[path] = self.report.unreached[path]
                return
        raise OutOfReach("another program keeps changing it", "Stop that, and erase again.")


def _change(item: Item, scrub: Scrub | None, rewrite: Rewrite, before: disk.Signature) -> bool:
    """Scrub the file, or with no `scrub` remove it. Return False if it changed meanwhile."""
    path = item.path
    if scrub:
        return rewrite(path, lambda file, out: bool(scrub(item, file, out).places), before)
    is_removed = rewrite(path, None, before)
    if is_removed and path.parent.parent.name == "trash":
        with suppress(OSError):
            path.parent.rmdir()
    return is_removed


def _refuse_read_only(path: Path) -> None:
    is_writable = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    # A file in the trash keeps its old mode, which is no reason to leave it.
    is_trash = path.parent.parent.name == "trash"
    if not (is_writable or is_trash):
        raise OutOfReach("is read-only", "Run `chmod u+w` on it, and erase again.")
    if not os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
        raise OutOfReach("is in a read-only folder", "Make that writable, and erase again.")
