"""Everything that can be done with sessions, by id."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.export import to_json, to_markdown
from mindpane_store.errors import ConflictError, InvalidValueError, NotFoundError, ReadOnlyError
from mindpane_store.files import disk
from mindpane_store.files.names import checked_name, resolve_id
from mindpane_store.files.progress import Progress
from mindpane_store.files.trash import Trash
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.fields import new_message
from mindpane_store.model.sessions.message import CUT, Attachment, Message, ToolCall, Usage
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.state.sessions.own_source import OwnSource, read_own
from mindpane_store.state.sessions.places import ENDINGS, Places, SessionFile
from mindpane_store.state.sessions.recovery import recoverable
from mindpane_store.text.unicode import well_formed

if TYPE_CHECKING:
    from mindpane_store.model.sessions.session import Session
    from mindpane_store.state.collections.pins import Pins
    from mindpane_store.state.sessions.writing import SessionWriter

Summaries = list[SessionSummary]
Messages = list[Message]


class Sessions:
    """Lists, reads and changes sessions. Methods take a whole id; `resolve` completes one."""

    def __init__(
        self,
        workspace: Workspace,
        catalog: Catalog,
        pins: Callable[[], Pins],
        running: Callable[[], Summaries],
    ) -> None:
        self._running = running
        self._workspace, self._catalog, self._pins = workspace, catalog, pins
        self.places = Places(workspace.data_folder, workspace.project_folder)

    @cached_property
    def _writer(self) -> SessionWriter:
        from mindpane_store.state.sessions.writing import (
            SessionWriter,  # It brings the JSON editor.
        )

        return SessionWriter(str(self._workspace.project_dir))

    def list(
        self,
        limit: int | None = None,
        *,
        source: str | None = None,
        archived: bool = False,
        hidden: bool = False,
        running: bool = False,
        progress: Progress | None = None,
    ) -> Summaries:
        """List sessions, newest first. `archived` and `hidden` list only those sessions.

        `running` lists only those that run now, with the waiting ones first.
        """
        kinds = None if source is None else [source.lower()]
        filters = Filters(archived=None if hidden else archived, kinds=kinds, hidden=hidden)
        most = None if running else limit
        rows = self._catalog.ask(lambda listing: listing.sessions(filters, most), progress)
        has_others = any(row.source != OWN_SOURCE for row in rows)
        runs = {row.id: row for row in self._running()} if has_others else {}
        if running:
            listed = {row.id for row in rows}
            return [row for row in runs.values() if row.id in listed][:limit]
        return [runs.get(row.id, row) for row in rows]

    def count(self) -> int:
        return self._catalog.ask(lambda listing: listing.count(Filters(archived=False)))

    def resolve(self, prefix: str) -> str:
        """Return the one id that starts with `prefix`."""
        if self.places.exact(prefix):
            return prefix
        if self._catalog.sources():
            matches = self._catalog.ask(lambda listing: listing.ids(prefix))
        else:  # Our own ids are file names, so no file need be read.
            matches = [file.id for file in self.places.scan()]
        return resolve_id(prefix, matches, "session", "sessions list")

    def exists(self, session_id: str) -> bool:
        return bool(self.places.exact(session_id) or self.of_a_source(session_id))

    def of_a_source(self, session_id: str) -> SessionSummary | None:
        """Return the session's row if it belongs to another agent."""
        has_sources = self._catalog.sources()
        row = self._catalog.ask(lambda listing: listing.find(session_id)) if has_sources else None
        return row if row and row.source != OWN_SOURCE else None

    def fingerprint(self, session_id: str) -> object:
        """Return a value that changes whenever the session does."""
        if own := self.places.exact(session_id):
            return own.path, disk.signature(own.path)
        return self._catalog.ask(lambda listing: listing.fingerprint(session_id))

    def get(self, session_id: str) -> Session:
        """Read a whole session, or as much as can be read of a damaged one."""
        from mindpane_store.model.sessions.session import Session

        is_pinned = session_id in self._pins().ids("session")
        if own := self.places.exact(session_id):
            mine = OwnSource(own.place).read(str(own.path))
            return Session.of(mine, session_id, OWN_SOURCE, is_pinned=is_pinned)
        if not (row := self.of_a_source(session_id)):
            raise _missing(session_id)
        row = next((run for run in self._running() if run.id == session_id), row)

        def read(listing: Listing) -> Session:
            if not (transcript := listing.read(session_id)):
                raise _missing(session_id)
            session = Session.of(transcript, session_id, row.source, is_pinned=is_pinned)
            listed = {
                "title": listing.labels.titles.get(session_id, session.title),
                "usage": self._catalog.usage([session_id]).get(session_id),
                "state": row.state,
                "waiting_for": row.waiting_for,
                "may_be_waiting": row.may_be_waiting,
                "subagents": [run.id for run in listing.subagents(row)],
            }
            return session.model_copy(update=listed)

        return self._catalog.database.recovering(lambda: read(self._catalog.listing()))

    def create(
        self,
        session_id: str | None = None,
        *,
        title: str = "",
        model: str = "",
        agent: str = "",
        messages: Iterable[Mapping[str, Any]] = (),
    ) -> str:
        """Start a chat, or with `agent` an append-only run. Returns its id.

        Each of `messages` has a `role` and `content`, and may have `tool_calls` and a `channel`.
        """
        said = [
            new_message(
                m.get("role"), m.get("content"), m.get("tool_calls", ()), m.get("channel", "")
            )
            for m in messages
        ]
        return self._create(session_id, said, title, model, agent)

    def append(
        self,
        session_id: str,
        role: str,
        content: str,
        *,
        tool_calls: Iterable[ToolCall | Mapping[str, Any]] = (),
        channel: str = "",
        model: str = "",
        cut: bool = False,
        usage: Usage | None = None,
        provider_data: dict[str, Any] | None = None,
        attachments: Iterable[Attachment] = (),
    ) -> None:
        """Add a message, making the session if need be. It is on disk when this returns."""
        message = new_message(role, content, tool_calls, channel)
        message.status = CUT if cut else ""
        if not self._workspace.conventions.plain_messages:
            message.usage, message.provider_data = usage, provider_data
            message.model = well_formed(model) if usage else ""
            message.attachments = tuple(attachments)
        with self._locked(session_id, create=True) as file:
            self._writer.append(self._unarchived(file), message, well_formed(model))

    def set_status(self, session_id: str, status: str) -> None:
        """Record how an agent run stands, such as "running", "completed" or "failed"."""
        with self._locked(session_id) as file:
            self._writer.set_status(file, status)

    def rename(self, session_id: str, title: str) -> None:
        """Set a session's title. For another agent's session, only our records change."""
        if not self.places.exact(session_id) and self.of_a_source(session_id):
            self._catalog.labels.set(session_id, "title", well_formed(title).strip())
            return
        with self._locked(session_id) as file:
            self._writer.rename(file, well_formed(title))

    def hide(self, session_id: str, hidden: bool = True) -> None:
        """Hide a session from lists, search, models and API clients. Its file is not touched."""
        if not self.exists(session_id):
            raise _missing(session_id)
        self._catalog.labels.set(session_id, "hidden", hidden)

    def pin(self, session_id: str, pinned: bool = True) -> None:
        session, pins = self.get(session_id), self._pins()
        if pinned:
            pins.pin("session", session_id, session.title)
        else:
            pins.delete(session_id)
        self._catalog.database.recovering(self._catalog.pinned_ids)  # While pydantic is loaded.
        if session.source == OWN_SOURCE:
            with self._locked(session_id) as file:
                self._writer.set_pinned(file, pinned)
                if pinned and self._workspace.conventions.deletes_sessions:
                    file.place.folder.observe(file.path)  # Keep a version in history.

    def fork(self, session_id: str, *, keep: int | None = None, agent: str = "") -> str:
        """Copy the first `keep` messages, or all, into a new chat or run. Returns its id.

        The copy stays in the original's project, or it would be served to this one's agents.
        """
        session = self.get(session_id)
        # The copy cost no tokens.
        messages = [replace(message, usage=None) for message in session.messages[:keep]]
        if self._workspace.conventions.plain_messages:
            messages = [replace(m, model="", attachments=(), provider_data=None) for m in messages]
        title = f"{session.title.removesuffix(' (fork)')} (fork)"
        return self._create(None, messages, title, session.model, agent, session.project)

    def export(self, session_id: str, format: str = "markdown") -> str:
        if format not in ("markdown", "json"):
            raise InvalidValueError(f"there is no format {format!r}", "Use markdown or json.")
        return (to_json if format == "json" else to_markdown)(self.get(session_id))

    def delete(self, session_id: str) -> None:
        """Move the session to the trash."""
        with self._locked(session_id) as file:
            transcript = read_own(file.path)
            transcript.id = file.name
            Trash(file.place.folder).put(file.path, Tally.of(transcript.messages).title(transcript))

    def unarchive(self, session_id: str) -> None:
        with self._locked(session_id) as file:
            if self._unarchived(file).place.archived:
                fix = "Delete that one, or rename one of the files."
                raise ConflictError("a session that is not archived has its name", fix, file.path)

    def restore(self, prefix: str) -> str:
        """Bring a session back from the trash, the archive or history. Returns its id."""
        if not (ways_back := recoverable(self.places, prefix)):
            fix = "Another agent's kept session is put back by `mindpane sources resume ID`."
            raise NotFoundError(f"there is no deleted or archived session {prefix!r} of ours", fix)
        session_id = resolve_id(prefix, ways_back, "session", "sessions list")
        ways_back[session_id]()
        return session_id

    def _create(
        self,
        session_id: str | None,
        messages: Messages,
        title: str,
        model: str,
        agent: str,
        project: str = "",
    ) -> str:
        is_a_sources = bool(session_id and self.of_a_source(session_id))
        session_id, own = session_id or str(uuid.uuid4()), self.places.own
        if agent:
            checked_name(agent, "the name of an agent")  # It names the file of its memory.
        with own.folder.lock():
            if is_a_sources or self.places.exact(session_id):
                raise ConflictError(
                    f"there is already a session {session_id!r}", "Pick another id."
                )
            file = SessionFile(session_id, session_id + ENDINGS[bool(agent)], own)
            writer = type(self._writer)(project) if project else self._writer
            writer.create(file, messages, well_formed(title), well_formed(model), agent)
        return session_id

    @contextmanager
    def _locked(self, session_id: str, *, create: bool = False) -> Iterator[SessionFile]:
        """Yield the session's file, which no other writer can move or delete meanwhile."""

        if not self.places.exact(session_id) and (foreign := self.of_a_source(session_id)):
            cause = f"this session is {foreign.source}'s, and sources are read-only"
            raise ReadOnlyError(cause, "Fork it to continue here, or hide it.", Path(foreign.path))

        def locate() -> SessionFile:
            file = self.places.exact(session_id)
            if not file and not create:
                raise _missing(session_id)
            return file or SessionFile(session_id, f"{session_id}.json", self.places.own)

        while True:
            folder = locate().place.folder
            with folder.lock():
                if (file := locate()).place.folder is folder:
                    yield file
                    return

    def _unarchived(self, file: SessionFile) -> SessionFile:
        if not file.place.archived:
            return file
        live = file._replace(
            place=file.place._replace(directory=file.place.directory.parent, archived=False)
        )
        if os.path.lexists(live.path):
            return file
        file.place.folder.move(file.path, live.path)
        return live


def _missing(session_id: str) -> NotFoundError:
    return NotFoundError(f"there is no session {session_id!r}", "See `mindpane sessions list`.")
