"""Save a turn's unfinished reply or tool call, in case its process is killed.

A session gets a reply when it ends, and a tool call together with its result. Until then they are
in a note that its process keeps locked. A note that nobody has locked is moved into its session.
"""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from mindpane_store import Session, Store, ToolCall
from mindpane_store.files import disk
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.files.lease import Lease
from mindpane_store.text.unicode import well_formed

CHANNEL = "mindpane"


class _Note(BaseModel):
    session_id: str
    project: str
    text: str = ""
    call: ToolCall | None = None
    provider_data: dict[str, Any] | None = None


class Checkpoint:
    def __init__(self, store: Store) -> None:
        self._store, self._path = store, _folder(store) / f"{uuid.uuid4().hex}.json"
        self._lease: Lease | None = None
        self._is_closed = False
        self._writing = threading.Lock()  # A cancelled turn closes while a thread still writes.

    def note(
        self,
        session_id: str,
        text: str = "",
        call: ToolCall | None = None,
        provider_data: dict[str, Any] | None = None,
    ) -> None:
        project = str(self._store.project_dir)
        note = _Note(
            session_id=session_id,
            project=project,
            text=well_formed(text),
            call=call,
            provider_data=provider_data,
        )
        with self._writing:
            if self._is_closed:
                return
            if not self._lease:
                self._lease = Lease(self._path.with_suffix(".lock"))
                self._lease.take()
            disk.replace_file(self._path, json.dumps(note.model_dump()).encode())

    def close(self) -> None:
        with self._writing:
            self._is_closed = True
            if self._lease:
                _remove(self._path)
                self._lease.release()
                self._lease = None


def recover(store: Store) -> None:
    """Save what killed turns left, and mark the agent runs among them as interrupted."""
    for path in _abandoned(store):
        with store.data_folder.lock(), store.warn_on_failure():
            with suppress(ValidationError):  # Also when another process has just taken it.
                _save(store, _Note.model_validate_json(disk.read_bytes(path) or b""))
            _remove(path)


def _abandoned(store: Store) -> Iterator[Path]:
    for path in sorted(_folder(store).glob("*.json")):
        if not Lease(path.with_suffix(".lock")).is_held():
            yield path


def _save(store: Store, note: _Note) -> None:
    sessions = store.in_project(note.project).sessions
    if not sessions.exists(note.session_id):
        return
    session = sessions.get(note.session_id)
    with authored_by(MODEL_AUTHOR):
        if not _is_saved(note, session):
            calls = [note.call] if note.call else []
            sessions.append(
                session.id,
                "assistant",
                note.text,
                tool_calls=calls,
                channel=CHANNEL,
                cut=True,
                provider_data=note.provider_data,
            )
        if session.status == "running":
            sessions.set_status(session.id, "interrupted")


def _is_saved(note: _Note, session: Session) -> bool:
    """Return True if the checkpoint's message was saved before the process was killed."""
    last = [message for message in session.messages[-1:] if message.role == "assistant"]
    if note.call:
        calls = [(call.name, call.arguments) for message in last for call in message.tool_calls]
        return calls[-1:] == [(note.call.name, note.call.arguments)]
    return note.text in "".join(message.content for message in last)


def _folder(store: Store) -> Path:
    return store.data_folder.internal / "turns"


def _remove(path: Path) -> None:
    """Delete a checkpoint and its lock. Each name is used once, so nobody waits for that lock."""
    disk.remove(path, path.with_suffix(".lock"))
