"""What changed in the files since the user last looked, and keeping or reverting each change."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.errors import ConflictError
from mindpane_store.files import disk
from mindpane_store.files.authors import APP, COMMAND_LINE
from mindpane_store.files.changes.file_patch import checksum_of
from mindpane_store.files.diff import CONTEXT_LINES, hunks
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.journal import believable
from mindpane_store.files.line_diff import line_diff
from mindpane_store.files.workspace import Workspace
from mindpane_store.steering.instructions.blame import Blame
from mindpane_store.steering.instructions.credit import Credit, lines_of
from mindpane_store.steering.instructions.replay import EVERY_LINE
from mindpane_store.steering.instructions.seen import Seen, SeenFiles
from mindpane_store.text.parsing.encoding import KEEP_BYTES, decode_text, encode_text
from mindpane_store.text.unicode import well_formed

Span = tuple[int, int]


class FileChange(NamedTuple):
    """The lines `old` of the file as it was seen became the lines `new` of the file as it is."""

    id: str
    path: Path
    credit: Credit
    seen: bytes
    now: bytes | None
    old: Span
    new: Span

    @property
    def removed(self) -> list[str]:
        return [*map(well_formed, _lines(self.seen)[slice(*self.old)])]

    @property
    def added(self) -> list[str]:
        return [*map(well_formed, _lines(self.now)[slice(*self.new)])]

    @property
    def reverted(self) -> bytes:
        return _spliced(self.now, self.new, self.seen, self.old) or b""

    @property
    def diff(self) -> str:
        lines, (begin, end) = _lines(self.now), self.new
        top = max(0, begin - CONTEXT_LINES)
        above, below = lines[top:begin], lines[end : end + CONTEXT_LINES]
        diff = hunks(
            above + _lines(self.seen)[slice(*self.old)] + below,
            lines[top : end + CONTEXT_LINES],
            top,
        )
        return well_formed("".join(f"{line}\n" for line in diff))

    def as_json(self) -> dict[str, Any]:
        about = {"id": self.id, "path": self.path, "line": self.new[0] + 1}
        return about | self.credit.as_json() | {"deleted": self.now is None, "diff": self.diff}


class Review:
    """Lists, keeps and reverts changes. Links are resolved, so that a file is reviewed once."""

    def __init__(self, workspace: Workspace, blame: Callable[[Path], Blame]) -> None:
        self._workspace, self._blame = workspace, blame
        self.seen = SeenFiles(workspace)

    def notice(self, path: Path) -> tuple[bytes, bytes | None] | None:
        """Return the file as last reviewed and as it is, if they differ. Record both in history."""
        if not (seen := self.seen.get(str(path))) or os.path.realpath(path) != str(path):
            return None
        folder = self._workspace.folder_for(path)
        if (now := folder.kept(folder.read(path))) == seen.content:
            return None
        with self._workspace.data_folder.lock(), folder.lock():
            journal, written = folder.journal(path), disk.signature(path)
            if not journal.versions():
                journal.keep(None if seen.is_new else seen.content, seen.time)
            journal.keep(now := folder.kept(folder.read(path)), written and written[0] / 1e9)
            seen = self.seen.get(str(path)) or seen
            newer = seen.with_own_changes(journal)
            if seen.is_new and not folder.keeps_versions(path) and self._is_users(path, now):
                newer = Seen(newer.version, now)
            if newer.content != seen.content:
                self.seen.put(str(path), newer)
        if newer.content is None or (now is not None and _lines(now) == _lines(newer.content)):
            return None
        return newer.content, now

    def _is_users(self, path: Path, data: bytes | None) -> bool:
        """Return True if the user had us write this. History has no versions of a TOML file."""
        ours = (
            r for r in self._workspace.changes.log.touching(path) if r.author in (APP, COMMAND_LINE)
        )
        return any((p := r.patch_of(path)) and p["after"] == checksum_of(data) for r in ours)

    def changes(self, path: Path, blame: Blame | None = None) -> list[FileChange]:
        if not (pair := self.notice(path)):
            return []
        (seen, now), blame, found = pair, blame or self._blame(path), dict[str, FileChange]()
        written = disk.signature(path) or disk.signature(path.parent)
        unknown = Credit(time=believable(written[0] / 1e9) if written else None)
        before, after = _lines(seen), _lines(now)
        for old, new in (
            _hunks(before, after, blame) if now is not None else [((0, len(before)), (0, 0))]
        ):
            credits = [line.credit for line in blame.lines[slice(*new)] if line.text.strip()] or [
                blame.removed.get(well_formed(line)) or blame.removed.get(EVERY_LINE, unknown)
                for line in before[slice(*old)]
                if line.strip()
            ]
            is_agreed = len({credit.author for credit in credits}) == 1 and credits[0].author
            name = f"{checksum(repr((str(path), before[slice(*old)], after[slice(*new)]))):08x}"
            while name in found:
                name = f"{checksum(name):08x}"
            credit = credits[0] if is_agreed else unknown
            found[name] = FileChange(name, path, credit, seen, now, old, new)
        return [*found.values()]

    def keep(self, change: FileChange) -> None:
        with self._workspace.data_folder.lock():
            self._require_current(change)
            self._accept(change.path, _spliced(change.seen, change.old, change.now, change.new))

    def keep_all(self, path: Path) -> None:
        with self._workspace.data_folder.lock():
            if pair := self.notice(path):
                self._accept(path, pair[1])

    def revert(self, change: FileChange) -> None:
        def without(now: bytes | None) -> bytes | None:
            if folder.kept(now) != change.now:
                raise _stale(change)
            is_all_new = seen and seen.is_new and not change.reverted
            return None if is_all_new else folder.restorable(change.path, change.reverted, now)

        folder, seen = self._workspace.folder_for(change.path), self.seen.get(str(change.path))
        with self._workspace.data_folder.lock():
            self._require_current(change)
            left = folder.update(change.path, without, note=f"revert change {change.id}")
            self._accept(change.path, None if left is None else change.seen, seen)

    def _accept(self, path: Path, content: bytes | None, old: Seen | None = None) -> None:
        version = self._workspace.folder_for(path).journal(path).versions()[-1]
        self.seen.put(str(path), Seen(version.number, content, 0, bool(old and old.is_new)))

    def _require_current(self, change: FileChange) -> None:
        if self.notice(change.path) != (change.seen, change.now):
            raise _stale(change)


def _stale(change: FileChange) -> ConflictError:
    return ConflictError("has changed again", "Look at its changes once more.", change.path)


@lru_cache(maxsize=4)  # Each change of a file asks for the lines of both its versions.
def _lines(data: bytes | None) -> list[str]:
    return lines_of(decode_text(data or b"", KEEP_BYTES))


def _spliced(into: bytes | None, at: Span, source: bytes | None, part: Span) -> bytes | None:
    """Return `into` with its lines `at` replaced by the lines `part` of `source`."""
    lines, others = [*_lines(into)], _lines(source)
    is_last = at[1] == len(lines)
    lines[slice(*at)] = others[slice(*part)]
    if lines == others:
        return source
    is_open = not decode_text((source if is_last else into) or b"\n").endswith("\n")
    ending = "\n" if lines and not is_open else ""
    return encode_text("\n".join(lines) + ending, into or source, exact=True)


def _hunks(before: list[str], after: list[str], blame: Blame) -> Iterator[tuple[Span, Span]]:
    """Yield each change's old and new lines, split where the author of the new lines changes."""
    for is_equal, start, stop, begin, end in line_diff(before, after):
        if is_equal:
            continue
        written = [line for line in blame.lines[begin:end] if line.text.strip()]
        runs = groupby(
            written, lambda line: line.credit[3:5] if line.credit.session else line.credit[0]
        )
        ends = [[*lines][-1].number for _, lines in runs][:-1]
        for first, last in zip([begin, *ends], [*ends, end], strict=True):
            yield (start if first == begin else stop, stop), (first, last)
