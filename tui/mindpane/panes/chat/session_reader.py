"""Read the session that Chat shows, and mark it as open and as read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from mindpane.runtime.services import Services
from mindpane_store import StoreError
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.sessions.presence import held_open

if TYPE_CHECKING:
    from mindpane_store import Message, Session


class ShownSession(NamedTuple):
    session: Session | None = None
    messages: Sequence[Message] = ()
    fingerprint: object = None
    speaker: str = ""
    has_model: bool = False
    files: Sequence[str] = ()


class SessionReader:
    def __init__(self, services: Services) -> None:
        self._services, self._store = services, services.store
        self._presence = ExitStack()

    def read(self, session_id: str, old: ShownSession) -> ShownSession:
        """Read a session, in a thread. The messages of `old` are reused if it has not changed."""
        known = old.session if old.session and old.session.id == session_id else None
        fingerprint = self._store.sessions.fingerprint(session_id) if session_id else None
        session, files = known, old.files
        if not known or fingerprint != old.fingerprint:
            session = self._store.sessions.get(session_id) if session_id else None
            files = session.files if session else ()
            self._mark(session_id, is_new=known is None)
        has_model = self._services.model() is not None
        messages = session.messages if session else ()
        return ShownSession(
            session, messages, fingerprint, self._speaker(session), has_model, files
        )

    def close(self) -> None:
        self._presence.close()

    def _mark(self, session_id: str, *, is_new: bool) -> None:
        if is_new:
            self._presence.close()
        if session_id:
            from mindpane_agent.background.proactive.state import mark_read

            if is_new:
                self._presence.enter_context(held_open(self._store, session_id))
            with suppress(StoreError):
                mark_read(self._store, session_id)

    def _speaker(self, session: Session | None) -> str:
        if session and (session.agent or session.source != OWN_SOURCE):
            return session.agent or session.source
        return self._store.profile.identity().name or "agent"
