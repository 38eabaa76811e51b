"""Where the catalogue's rows come from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple
from zlib import adler32

from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.state.sessions.own_source import OwnSource
from mindpane_store.state.sessions.places import Places

# Short ids, such as Goose's, are counted anew on each machine. A copy that spans no time is dated
# by its file, which says nothing of its messages, so then the fuller copy wins.
_NO_TWIN = """(origin NOT IN ({0}) OR NOT EXISTS (SELECT 1 FROM (
    SELECT a.key AS twin FROM sessions AS a JOIN sessions AS b ON b.id = a.id
    WHERE +b.origin IN ({0})
    AND (length(a.id) >= 20 OR a.origin = b.origin OR a.created_at = b.created_at)
    AND a.key != b.key AND CASE
    WHEN EXISTS (SELECT 1 FROM sessions WHERE id = a.id AND created_at = updated_at)
    THEN (b.message_count, b.created_at < b.updated_at, b.updated_at, a.key)
        > (a.message_count, a.created_at < a.updated_at, a.updated_at, b.key)
    ELSE (b.updated_at, b.message_count, a.key) > (a.updated_at, a.message_count, b.key) END
    ) WHERE twin = key))"""


class Origin(NamedTuple):
    """A source or a directory of notes. Rows of origins that a store lacks are not shown by it."""

    id: int
    kind: str
    source: SessionSource | NoteFiles

    @classmethod
    def of(cls, kind: str, source: SessionSource | NoteFiles) -> Origin:
        name = ascii((kind, type(source).__name__, str(source.folder)))
        return cls(checksum(name) << 31 ^ adler32(name.encode()), kind, source)

    def name_of(self, address: str) -> str:
        """Return the name that identifies an erased session, wherever its agent moves it."""
        source = self.source
        return (
            f"{self.kind}/{source.name_of(address) if isinstance(source, LogSource) else address}"
        )


def own_origins(workspace: Workspace) -> list[Origin]:
    """List our own sessions' and notes' folders. An earlier one wins a shared id."""
    places = Places(workspace.data_folder, workspace.project_folder)
    sources: list[SessionSource | NoteFiles] = [*map(OwnSource, places.all)]
    return [Origin.of(OWN_SOURCE, source) for source in [*sources, *NoteFiles.of(workspace)]]


def without_twins(origins: Iterable[Origin]) -> str:
    """Return an SQL condition that keeps only the newer or fuller of two copies of a session."""
    kinds: dict[tuple[str, type], list[Origin]] = {}
    for origin in origins:
        if origin.kind != OWN_SOURCE:
            kinds.setdefault((origin.kind, type(origin.source)), []).append(origin)
    tests = (
        _NO_TWIN.format(", ".join(str(origin.id) for origin in group))
        for group in kinds.values()
        if group[1:] or getattr(group[0].source, "has_twins", False)
    )
    return " AND ".join(tests) or "TRUE"
