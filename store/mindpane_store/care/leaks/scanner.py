"""List the secrets, each once. The catalogue keeps what each session held, but not the secret."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.origins import Origin, own_origins
from mindpane_store.activity.catalog.table import Read, Row, Table
from mindpane_store.activity.catalog.tracker import Tracker, unpacked
from mindpane_store.agents.registry import installed
from mindpane_store.care.leaks import reading
from mindpane_store.care.leaks.finding import Leak, LeakPlace, ScanReport, Sighting
from mindpane_store.care.leaks.places import LOGIN, SecretPlaces, Unread, list_sessions
from mindpane_store.care.leaks.unpacking import FileReader, Spot
from mindpane_store.errors import NotFoundError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import is_settled
from mindpane_store.files.journal import believable
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.locations import PROJECT_STATE
from mindpane_store.files.names import resolve_id
from mindpane_store.files.progress import Progress
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.source import SessionSource, Transcript
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.text.parsing.shapes import an_object
from mindpane_store.text.secret_rules import vagueness

_RETRY = """UPDATE cursors SET is_behind = TRUE
    WHERE name = 'secrets' AND key IN (SELECT key FROM secrets WHERE cause != '')"""
_FOUND = """SELECT origin, address, found, cause, fix FROM secrets JOIN entries USING (key)"""
_SESSIONS = "SELECT origin, address FROM entries"
_Origins = dict[int, tuple[Origin, SessionSource]]


class Seen(NamedTuple):
    """A secret at one place. `read` reads the secrets that are there now."""

    sighting: Sighting
    place: LeakPlace
    read: Callable[[], Iterable[bytes]]
    belongs: bool = False  # It is in a file that is made for keys, which alone is no leak.


class Scanner:
    def __init__(self, workspace: Workspace, catalog: Catalog, places: SecretPlaces) -> None:
        self._workspace, self._catalog, self.places = workspace, catalog, places
        self._database = catalog.database

    def scan(self, progress: Progress | None = None, *, dismissed: bool = False) -> list[Leak]:
        """Return the leaks: those that were sent first, then the newest.

        `dismissed` adds false alarms.
        """
        report = self.report(progress, dismissed=dismissed)
        for path, why in report.unread.items():
            self._workspace.warn(StoreError("was not searched for secrets", why, path))
        return report.leaks

    def report(self, progress: Progress | None = None, *, dismissed: bool = False) -> ScanReport:
        """Scan, and also name every place that could not be searched."""
        by_id: dict[str, list[Seen]] = {}
        unread = self._unread_sources()
        for seen in self._everywhere(progress, unread):
            by_id.setdefault(seen.sighting.id, []).append(seen)
        false_alarms = self._dismissed.read()
        leaks = [
            Leak(
                *min((one.sighting for one in seen), key=lambda s: vagueness(s.kind)),
                sorted({one.place for one in seen}, key=lambda place: (place.time, place.path)),
                name in false_alarms,
            )
            for name, seen in by_id.items()
            if (dismissed or name not in false_alarms) and not all(one.belongs for one in seen)
        ]
        leaks.sort(key=lambda leak: (not leak.sent_to, -leak.first_seen, leak.id))
        reasons = {path: f"{p.cause.rstrip('.')}. {p.fix}".strip() for path, p in unread.items()}
        return ScanReport(leaks, reasons)

    def get(self, prefix: str) -> Leak:
        leaks = {leak.id: leak for leak in self.report(dismissed=True).leaks}
        return leaks[resolve_id(prefix.lower(), leaks, "finding", "secrets scan")]

    def dismiss(self, name: str, dismissed: bool = True) -> None:
        """Mark a finding as a false alarm wherever it turns up, or take that mark away."""
        self._dismissed.edit(
            lambda raw: raw.update({name: True}) if dismissed else raw.pop(name, 0)
        )

    def secret_of(self, prefix: str) -> tuple[str, str]:
        """Return a finding's id and its secret, which is read again from one of its places."""
        name = self.get(prefix).id
        for sighting, _, read, _ in self._everywhere(None, {}):
            for secret in read() if sighting.id == name else ():
                if Sighting.of("", secret).id == name:
                    return name, secret.decode(errors="replace")
        raise NotFoundError(f"the finding {name} is gone", "Run `mindpane secrets scan` again.")

    @cached_property
    def _dismissed(self) -> JsonFile[dict[str, Any]]:
        data = self._workspace.data_folder
        return JsonFile(data, data.internal / "dismissed-secrets.json", an_object)

    def _everywhere(self, progress: Progress | None, unread: Unread) -> list[Seen]:
        def in_sessions() -> tuple[list[Seen], list[Path]]:
            origins = self._origins()
            seen = self._in_sessions(origins, progress, unread)
            rows = self._database.rows(_SESSIONS)
            return seen, [Path(unpacked(address)) for origin, address in rows if origin in origins]

        seen, sessions = self._database.recovering(in_sessions)
        return [*seen, *self._in_files(sessions, progress, unread)]

    def _unread_sources(self) -> Unread:
        sources, unread = self.places.sources, Unread()
        for source in sources.list():
            try:
                list_sessions(sources.open(source), unread)
            except StoreError as problem:
                unread[source.path] = problem
        for source in sources.detected():
            if list_sessions(sources.open(source), unread):
                cause = f"has sessions of {source.agent.title}, which is not a source"
                unread[source.path] = StoreError(cause, "Run `mindpane sources add --all`.")
        return unread

    def _in_sessions(
        self, origins: _Origins, progress: Progress | None, unread: Unread
    ) -> list[Seen]:
        SessionSecrets.install(self._database)
        self._database.rows(_RETRY)
        known = {number: origin for number, (origin, _) in origins.items()}
        stale = self._catalog.behind(SessionSecrets, origins=known)
        self._catalog.update(stale, progress, alone=True)
        seen = []
        for origin, address, found, cause, fix in self._database.rows(_FOUND):
            if origin in origins:
                if cause:
                    unread[Path(unpacked(address))] = StoreError(cause, fix)
                read = partial(_again, origins[origin][1], address)
                seen += [Seen(Sighting(*s), LeakPlace(*at), read) for s, at in json.loads(found)]
        return seen

    def _origins(self) -> _Origins:
        """Return the origins of all sessions, including chats in other projects' own folders."""
        self._catalog.tracker.scan()
        projects = (p for p in self.places.projects() if (p / PROJECT_STATE / "sessions").is_dir())
        more = [o for p in projects for o in own_origins(self._workspace.in_project(str(p)))]
        origins = dict(self._catalog.tracker.origins)
        others = Tracker(self._database, lambda: [o for o in more if o.id not in origins])
        others.scan()
        return {
            number: (origin, origin.source)
            for number, origin in (origins | others.origins).items()
            if not isinstance(origin.source, NoteFiles)
        }

    def _in_files(
        self, sessions: list[Path], progress: Progress | None, unread: Unread
    ) -> Iterator[Seen]:
        places, projects = self.places, self.places.projects()
        holders = places.agent_files(projects, unread) | places.our_files(projects, unread)
        files = {path: (holder.kind, "") for path, holder in holders.items()}
        for path in sessions:
            files.pop(path, None)
        in_use = installed()
        for file in self.places.instructions():
            # Skills and commands reach a model only when they are used.
            is_loaded = file.role not in ("skill", "command")
            readers = [kind for kind in file.agents if kind in (file.source, *in_use)]
            files[Path(file.target)] = file.source, ", ".join(readers) if is_loaded else ""
        cache = FileCache(self._database.directory / "scanned-files.json")
        for done, (path, (source, sent_to)) in enumerate(files.items(), 1):
            # SQLite's own files are read through their database.
            is_part = path.name.endswith(("-wal", "-shm")) and Path(str(path)[:-4]) in files
            for sighting, spot in () if is_part else cache.sightings(path, unread):
                written = believable((disk.signature(path) or (0,))[0] / 1e9)
                place = LeakPlace(
                    str(path), source, written, sent_to, line=spot.line, part=spot.part
                )
                belongs = path in holders and holders[path].role == LOGIN
                yield Seen(sighting, place, partial(_in_file, path), belongs)
            if progress:
                progress(done, len(files))
        cache.save()


class FileCache:
    """Remembers what each file held, but not the secret, so a later scan reads only new files."""

    def __init__(self, path: Path) -> None:
        self._path, self._reader = path, FileReader()
        self._old: dict[str, Any] = {}
        self._new: dict[str, Any] = {}
        with suppress(StoreError, ValueError, TypeError):
            self._old = dict(json.loads(disk.read_bytes(path) or b"{}"))

    def sightings(self, path: Path, unread: Unread) -> list[tuple[Sighting, Spot]]:
        now, signature = time.time_ns(), disk.signature(path)
        state = repr((signature, disk.signature(f"{path}-wal")))
        known, rows = self._old.get(str(path), (None, []))
        problem = None
        if known != state:
            spots, problem = self._reader.read(path)
            rows = [[Sighting.of(spot.kind, secret), spot] for secret, spot in spots.items()]
        if problem:
            unread[path] = problem
        elif signature and is_settled(signature[1], now):
            self._new[str(path)] = [state, rows]
        return [(Sighting(*sighting), Spot(*spot)) for sighting, spot in rows]

    def save(self) -> None:
        if self._new != self._old:
            with suppress(StoreError):  # With no cache, the next scan is only slower.
                disk.replace_file(self._path, json.dumps(self._new).encode())


class SessionSecrets(Table):
    """One row for each session that holds secrets or cannot be read whole.

    It reads a log's bytes and not its messages, and is filled only by a scan. What was found so
    far is kept in the cursor, so that a later read can add to it.
    """

    name = "secrets"
    schema = ("CREATE TABLE secrets (key INTEGER PRIMARY KEY, place, found, cause, fix)",)

    @classmethod
    def reader(cls, origin: Origin, source: SessionSource) -> Read:
        return partial(_read, origin, source)

    def last_rows(self) -> Iterator[Row]:
        read = self.transcript
        if read.status or read.problems:
            yield 0, read.status or "[]", *[*read.problems, "", ""][:2]


def _read(origin: Origin, source: SessionSource, address: str, earlier: Any) -> Transcript:
    """Search a session. `status` has the findings as JSON, and `problems` a cause and a fix."""
    known: list[Any]
    cursor, known = earlier or (None, [])
    # A reply may have come since, which shows that the secret was sent.
    is_unsent = any(not LeakPlace(*place).sent_to for _, place in known)
    try:
        read = reading.in_session(source, address, None if is_unsent else cursor)
        known = [] if read.is_whole else known
        ids = {Sighting(*sighting).id for sighting, _ in known}
        if new := {s: k for s, k in read.secrets.items() if Sighting.of(k, s).id not in ids}:
            known.extend(reading.places_in_session(origin, source, address, new))
        problems = ["cannot be read whole", read.problem] if read.problem else []
    except StoreError as problem:
        problems = [problem.cause, problem.fix]
    cursor = None if problems else [read.cursor, known]
    found = json.dumps(known) if known else ""
    return Transcript("", address, cursor=cursor, status=found, problems=problems)


def _again(source: SessionSource, address: str) -> Iterable[bytes]:
    return reading.in_session(source, unpacked(address)).secrets


def _in_file(path: Path) -> Iterable[bytes]:
    return FileReader().read(path)[0]
