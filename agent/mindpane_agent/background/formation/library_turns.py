"""Recent turns that a program saved through the Python library, which notes none itself."""

from datetime import datetime, timedelta

from mindpane_agent.chat.formation_queue import QueuedTurns
from mindpane_store import Session, Store
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.model.sessions.summary import OWN_SOURCE

_RECENT = timedelta(days=7)
_CREATION = timedelta(seconds=1)  # The first message is stamped just before its session is.


def library_turns(store: Store) -> dict[str, QueuedTurns]:
    """Only a chat that mindpane began names its project. A worker's requests are not the user's."""
    since, found = store.now() - _RECENT, {}
    recent = Filters(after=since.timestamp(), archived=False, kinds=[OWN_SOURCE])
    for row in store.catalog.sessions(recent):
        is_chat = row.project and row.path.endswith(".json") and not row.damaged
        if is_chat and (positions := _positions(store.sessions.get(row.id), since)):
            found[row.id] = QueuedTurns(project=row.project, positions=positions)
    return dict(reversed(found.items()))


def _positions(session: Session, since: datetime) -> list[int]:
    """A fork's copied messages are older than the fork, and may be another agent's."""
    since = max(since, session.created_at - _CREATION)
    return [
        position
        for position, message in enumerate(session.messages)
        if message.role == "user" and not message.channel
        if message.timestamp and message.timestamp >= since
    ]
