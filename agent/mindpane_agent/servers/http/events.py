"""One watcher for the whole server, and a stream of its changes for each client."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter, Request

from mindpane_agent.servers.http.responses import EventStream, event
from mindpane_store import Store
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.files.watcher import Watcher
from mindpane_store.model.sessions.summary import OWN_SOURCE

router = APIRouter(tags=["events"])
_HEARTBEAT_SECONDS = 15


@dataclass(eq=False)
class _Listener:
    """A set, so that a client that stops reading costs at most one entry for each file."""

    unsent: set[FileEvent] = field(default_factory=set)
    wake: asyncio.Event = field(default_factory=asyncio.Event)


class ChangeFeed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._listeners: set[_Listener] = set()
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._chats: set[str] = set()  # The files of the sessions in scope.

    async def start(self) -> None:
        watcher = await asyncio.to_thread(self._store.watcher)
        await asyncio.to_thread(self._list_chats)
        self._thread = threading.Thread(
            target=self._watch, args=(watcher, asyncio.get_running_loop()), name="watcher"
        )
        self._thread.start()

    async def stop(self) -> None:
        """Stop the watcher, and end every stream."""
        self._stop.set()
        self._publish(set())
        if self._thread:
            await asyncio.to_thread(self._thread.join)

    async def events(self) -> AsyncGenerator[str]:
        listener = _Listener()
        self._listeners.add(listener)
        try:
            yield ": no change after this line is missed\n\n"
            while not self._stop.is_set():
                try:
                    await asyncio.wait_for(listener.wake.wait(), _HEARTBEAT_SECONDS)
                except TimeoutError:
                    yield ": still here\n\n"
                    continue
                listener.wake.clear()
                changes, listener.unsent = listener.unsent, set()
                for change in sorted(changes):
                    yield self._event(change)
        finally:
            self._listeners.discard(listener)

    def _watch(self, watcher: Watcher, loop: asyncio.AbstractEventLoop) -> None:
        for changes in watcher.changes(self._stop):
            loop.call_soon_threadsafe(self._publish, self._in_scope(changes))

    def _in_scope(self, changes: set[FileEvent]) -> set[FileEvent]:
        """Leave out the sessions and notes that are not served, since a name says much."""
        kinds = {change.kind for change in changes}
        if Kind.SESSIONS in kinds:
            self._list_chats()
        has_notes = Kind.NOTES in kinds and self._store.sources.scope().allows(OWN_SOURCE, "")

        def is_served(kind: Kind, path: Path) -> bool:
            if kind is Kind.SESSIONS:
                return str(path) in self._chats
            return kind is not Kind.NOTES or has_notes

        return {change for change in changes if is_served(*change)}

    def _list_chats(self) -> None:
        # A deleted file stays on the list, since its event may be yet to come.
        self._chats = {path for path in self._chats if not os.path.exists(path)}
        with self._store.warn_on_failure():
            self._chats |= self._store.sources.shared_chat_files()

    def _publish(self, changes: set[FileEvent]) -> None:
        for listener in self._listeners:
            listener.unsent |= changes
            listener.wake.set()

    def _event(self, change: FileEvent) -> str:
        folder = self._store.folder_of(change.path)
        name = "project" if folder is self._store.project_folder else "data"
        return event({"kind": change.kind, "folder": name, "path": folder.relative(change.path)})


@router.get("/events", response_class=EventStream)
async def stream_events(request: Request) -> EventStream:
    """Stream `{kind, folder, path}`, and no content, as an event for each changed file."""
    feed: ChangeFeed = request.app.state.feed
    return EventStream(feed.events())
