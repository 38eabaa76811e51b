"""Merge an archive's memory and instruction files into those that are here.

A file's history is its ancestry: an archive lists the versions that its file has had, and the
newest of those that is also in our history is the base of a three-way merge.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from mindpane_store.files import disk
from mindpane_store.files.change import Edit
from mindpane_store.files.diff import unified
from mindpane_store.files.journal import Version
from mindpane_store.files.merge import merge
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.projects.notes import INDEX, joined_index, name_beside
from mindpane_store.text.parsing.encoding import decode_text, encode_text


class Conflict(NamedTuple):
    """Both machines changed `path`. Ours stays, and the archive's is saved as `theirs`."""

    path: Path
    theirs: Path
    diff: str


def mark_of(version: Version) -> str:
    return f"{version.size}:{version.checksum}"


def standing_versions(workspace: Workspace, path: Path) -> list[Version]:
    """Return a file's versions, oldest first, but for those of changes that were undone."""
    changes = {"", *workspace.changes.log.ids()}
    versions = workspace.folder_for(path).journal(path).versions()
    return [version for version in versions if version.size and version.change in changes]


def plan_note(
    workspace: Workspace, path: Path, theirs: bytes, ancestors: Collection[str]
) -> tuple[list[Edit], Conflict | None]:
    ours = disk.read_bytes(path)
    if ours is None:
        return [Edit(path, lambda now: theirs if now is None else now)], None
    shared = [v for v in standing_versions(workspace, path) if mark_of(v) in ancestors]
    base = workspace.folder_for(path).journal(path).content(shared[-1].number) if shared else b""

    def merged(now: bytes | None) -> bytes | None:
        texts = [decode_text(data or b"") for data in (base, now, theirs)]
        if (text := _merged(*texts, is_index=path.name == INDEX)) is None:
            return None
        return (
            now
            if text == texts[1]
            else theirs
            if text == texts[2]
            else encode_text(text, now, path)
        )

    if (result := merged(ours)) is not None:
        return [Edit(path, lambda now: merged(now) or now)] if result != ours else [], None
    # Its ending keeps an agent from loading both versions.
    beside = name_beside(
        Path(f"{path}.txt"), "archive", lambda name: name.exists() and not disk.holds(name, theirs)
    )
    conflict = Conflict(path, beside, unified(ours, theirs, hide_secrets=True))
    return [] if beside.exists() else [Edit(beside, lambda now: now or theirs)], conflict


def _merged(base: str, ours: str, theirs: str, *, is_index: bool) -> str | None:
    """Return the merged text, or None if both changed the same lines."""
    was, here, there = (
        {*filter(None, map(str.rstrip, t.split("\n")))} for t in (base, ours, theirs)
    )
    if ours == base:
        return theirs
    if there - was <= here and not (was - there) & here:
        return ours
    if here - was <= there and not (was - here) & there:
        return theirs
    result = merge(base, ours, theirs)
    if not result.conflicts:
        return result.text()
    if was <= here & there and (was or is_index):  # Both only added lines.
        return joined_index(ours, theirs) if is_index else result.text()
    return None
