"""Which turns wait to be formed: positions in the saved sessions, never copies of them."""

import time
from collections.abc import Callable
from typing import Any

from mindpane_store import Store
from mindpane_store.files import disk
from mindpane_store.files.json_file import JsonFile
from mindpane_store.text.parsing.records import Record

_LONGEST_WAIT_SECONDS = 6 * 3600
# A turn is noted just before it is saved. One that is still missing after this never will be.
_SAVE_SECONDS = 60


class QueuedTurns(Record):
    """A session's waiting turns. `positions` index user messages; times are Unix seconds."""

    project: str = ""
    path: str = ""
    positions: list[int] = []
    noted_at: float = 0
    failures: int = 0
    failed_at: float = 0
    error: str = ""

    def due_at(self, idle_seconds: float) -> float:
        """Return when to form the turns: after a quiet spell, which each failure doubles."""
        saved = disk.signature(self.path)
        quiet = max(self.noted_at, saved[0] / 1e9 if saved else 0) + idle_seconds
        if not self.failures:
            return quiet
        wait = min(idle_seconds * 2 ** min(self.failures - 1, 40), _LONGEST_WAIT_SECONDS)
        return max(quiet, self.failed_at + wait)


class _Sessions(Record):
    sessions: dict[str, QueuedTurns] = {}


class FormationQueue:
    def __init__(self, store: Store) -> None:
        folder = store.data_folder
        self._file = JsonFile(folder, folder.internal / "formation.json", _Sessions.interpret)

    def waiting(self) -> dict[str, QueuedTurns]:
        return self._file.read().sessions

    def add(self, session_id: str, project: str, path: str, position: int) -> None:
        def change(old: QueuedTurns | None) -> QueuedTurns:
            positions = sorted({position, *(old.positions if old else ())})
            return QueuedTurns(
                project=project, path=path, positions=positions, noted_at=time.time()
            )

        self._change(session_id, change)

    def formed(self, session_id: str, message_count: int, read_at: float) -> None:
        """Mark the messages that the session had at `read_at` as formed. Later turns still wait."""

        def change(old: QueuedTurns | None) -> QueuedTurns | None:
            later = [p for p in old.positions if p >= message_count] if old else []
            if not old or not later or read_at - old.noted_at > _SAVE_SECONDS:
                return None
            return old.model_copy(update={"positions": later, "failures": 0, "error": ""})

        self._change(session_id, change)

    def failed(self, session_id: str, error: str, now: float) -> None:
        def change(old: QueuedTurns | None) -> QueuedTurns | None:
            failure = {"failed_at": now, "error": error}
            return old and old.model_copy(update={"failures": old.failures + 1, **failure})

        self._change(session_id, change)

    def _change(
        self, session_id: str, new: Callable[[QueuedTurns | None], QueuedTurns | None]
    ) -> None:
        def change(raw: dict[str, Any], held: _Sessions) -> dict[str, Any]:
            sessions = {**held.sessions, session_id: new(held.sessions.get(session_id))}
            return {"sessions": {key: it.model_dump() for key, it in sessions.items() if it}}

        self._file.transform(change)


def note_turn(store: Store, session_id: str) -> None:
    """Call just before the user's message is saved. Only noted turns are formed unasked."""
    session = store.sessions.get(session_id) if store.sessions.exists(session_id) else None
    path = session.path if session else store.data_dir / "sessions" / f"{session_id}.json"
    position = session.message_count if session else 0
    FormationQueue(store).add(session_id, str(store.project_dir), str(path), position)
