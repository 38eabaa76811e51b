"""Proactive state that is kept outside `proactive.json`, where Polyclaw allows no extra keys."""

import hashlib
from functools import lru_cache

from mindpane_store import Store
from mindpane_store.files.ledger import Ledger
from mindpane_store.state.proactive import PendingMessage, SentMessage
from mindpane_store.text.parsing.records import Record, Time


class ProactiveState(Record):
    unread: list[str] = []
    delivered: list[str] = []  # The sessions of the messages that we sent, not another program.
    to_notify: str = ""  # The last message, until the notify command has taken it.
    failures: int = 0
    last_failure: str = ""
    retry_at: Time = None
    next_ask_at: Time = None
    resumed_at: Time = None
    last_news: str = ""  # What became of the last message that was not sent.


@lru_cache(maxsize=8)
def state_of(store: Store) -> Ledger[ProactiveState]:
    return Ledger(store.data_folder, "proactive.json", ProactiveState)


def session_of(message: PendingMessage | SentMessage) -> str:
    """Derive a session id from a message, so that a retried delivery finds the same session."""
    created = message.created_at.timestamp() if message.created_at else ""
    identity = f"{message.id}\n{created}\n{message.message}".encode(errors="replace")
    return f"{hashlib.sha256(identity).hexdigest()[:12]}-proactive"


def unread_sessions(store: Store) -> set[str]:
    """Return the sessions with unread messages, including any delivery in `proactive.json`."""
    return set(filter(store.sessions.exists, state_of(store).read().unread))


def mark_read(store: Store, session_id: str) -> None:
    state = state_of(store)
    if session_id in state.read().unread:
        with store.data_folder.lock():
            state.update(unread=[other for other in state.read().unread if other != session_id])
