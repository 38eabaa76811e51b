"""Every session and note at one moment. It does not change, so threads can share it."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from functools import cached_property

from mindpane_store.files import disk
from mindpane_store.sessions.places import claim_id
from mindpane_store.sessions.shelf import File, Shelf
from mindpane_store.sessions.summary import OWN_SOURCE, SessionSummary

# Id, title, model, project, agent, messages, created, updated, damaged, pinned, unknown records.
# A bare tuple, because 100,000 of them must load from the cache in an instant.
Row = tuple[str, str, str, str, str, int, float, float, bool, bool, int]

_READ_AHEAD = 32


class Scan:
    """Files by version. A project's files are cached apart, as the project varies by run."""

    def __init__(self) -> None:
        self.shelves: dict[int, int] = {}  # A version to its place in `parts`.
        self.parts: list[tuple[Shelf, dict[int, str], str]] = []
        self.groups: dict[str, list[dict[int, str]]] = {}
        self.titles: dict[int, str] = {}  # Of the files that were read during this scan.

    def __len__(self) -> int:
        return len(self.shelves)

    def add(self, shelf: Shelf, project: str) -> None:
        if shelf.names:
            names = shelf.versions()
            self.shelves.update(dict.fromkeys(names, len(self.parts)))
            self.parts.append((shelf, names, project))
            self.groups.setdefault(project or shelf.source, []).append(names)

    def drop(self, versions: Collection[int]) -> None:
        for version in versions:
            del self.parts[self.shelves.pop(version)][1][version]

    def exceeds(self, versions: Collection[int], files: int, size: int) -> bool:
        """Whether these are more than so many files or bytes."""
        signatures = (disk.signature(self.file(version).path) for version in versions)
        return len(versions) > files or sum(found[2] for found in signatures if found) > size

    def reading_ahead(self, versions: list[int]) -> Iterator[int]:
        """The same versions, while the disk fetches the files of the next few."""
        for place, version in enumerate(versions):
            if not place % _READ_AHEAD:
                for later in versions[place + _READ_AHEAD : place + 2 * _READ_AHEAD]:
                    if not (file := self.file(later)).is_refused:
                        disk.prefetch(f"{file.shelf.directory}/{file.name}")
            yield version

    def file(self, version: int) -> File:
        shelf, names, _ = self.parts[self.shelves[version]]
        return File(shelf, names[version])

    def project(self, version: int) -> str:
        return self.parts[self.shelves[version]][2]

    def group(self, version: int) -> str:
        shelf, _, project = self.parts[self.shelves[version]]
        return project or shelf.source


class Listing:
    def __init__(self, scan: Scan, rows: dict[int, Row], pins: list[str]) -> None:
        self.scan, self.rows, self.pins = scan, rows, pins
        self._pinned = set(pins)

    def sessions(
        self, limit: int | None = None, *, source: str | None = None, archived: bool = False
    ) -> list[SessionSummary]:
        sources = None if source is None else [source.lower()]
        return [self.summary(version) for version in self.newest(sources, archived)[:limit]]

    def own_sessions(self) -> Iterator[SessionSummary]:
        """Those that are not archived, newest first, and made one at a time."""
        return map(self.summary, self.newest([OWN_SOURCE], False))

    def newest(self, sources: Collection[str] | None, archived: bool | None) -> list[int]:
        """The versions of sessions, newest first. None stands for any."""
        rows = self.rows
        versions = [
            version
            for shelf, names in self._session_shelves()
            if archived in (None, shelf.archived) and (sources is None or shelf.source in sources)
            for version in names
        ]
        versions.sort(key=lambda version: rows[version][7], reverse=True)
        return versions

    def pinned(self) -> list[int]:
        """In the order of the pins; then those that Construct pinned in their own files."""
        versions = self._versions if self.pins else {}
        ordered = [versions[pin] for pin in self.pins if pin in versions]
        return list(dict.fromkeys([*ordered, *(v for v, row in self.rows.items() if row[9])]))

    def summary(self, version: int) -> SessionSummary:
        """A note has one too, in which each line counts as a message."""
        (shelf, name), row = self.scan.file(version), self.rows[version]
        own_id = self._renamed.get(version, row[0])
        pinned, path = row[9] or own_id in self._pinned, os.path.join(shelf.directory, name)
        return SessionSummary(own_id, row[1], shelf.source, *row[2:9], shelf.archived, pinned, path)

    def unknown_records(self, version: int) -> int:
        return self.rows[version][10]

    def session_ids(self) -> Collection[str]:
        return self._versions.keys()

    def note(self, note_id: str) -> File | None:
        notes = ((s, names) for s, names, _ in self.scan.parts if s.note_folder is not None)
        files = (File(shelf, name) for shelf, names in notes for name in names.values())
        return next((f for f in files if f"{f.shelf.note_folder}{f.name}" == note_id), None)

    def find(self, session_id: str) -> SessionSummary | None:
        version = self._versions.get(session_id)
        return None if version is None else self.summary(version)

    def file(self, session_id: str) -> File | None:
        version = self._versions.get(session_id)
        return None if version is None else self.scan.file(version)

    def _session_shelves(self) -> Iterator[tuple[Shelf, dict[int, str]]]:
        return ((s, names) for s, names, _ in self.scan.parts if s.note_folder is None)

    @cached_property
    def _versions(self) -> dict[str, int]:
        versions = (version for _, names in self._session_shelves() for version in names)
        return {self._renamed.get(v) or self.rows[v][0]: v for v in versions}

    @cached_property
    def _renamed(self) -> dict[int, str]:
        """Where sessions share an id, the later ones get `~2` and `~3`, as in `Places.scan`."""
        renamed: dict[int, str] = {}
        if len({row[0] for row in self.rows.values()}) < len(self.rows):
            taken: set[str] = set()
            for _, names in self._session_shelves():
                for version in sorted(names, key=names.__getitem__):
                    if (given := claim_id(wanted := self.rows[version][0], taken)) != wanted:
                        renamed[version] = given
        return renamed
