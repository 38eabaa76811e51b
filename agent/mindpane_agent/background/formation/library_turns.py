"""Find recent turns saved through the Python library, which does not queue them for formation."""

from datetime import datetime, timedelta

from mindpane_agent.chat.formation_queue import QueuedTurns
from mindpane_store import Session, Store
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.model.sessions.summary import OWN_SOURCE

_RECENT = timedelta(days=7)
_CREATION = timedelta(seconds=1)  # The first message is stamped just before its session is.


def library_turns(store: Store) -> dict[str, QueuedTurns]:
    """Find the turns saved through the library, in mindpane's own chats but not workers' runs."""
    since, found = store.now() - _RECENT, {}
    recent = Filters(after=since.timestamp(), archived=False, kinds=[OWN_SOURCE])
    for row in store.catalog.sessions(recent):
        is_chat = row.project and row.path.endswith(".json") and not row.damaged
        if is_chat and (positions := _positions(store.sessions.get(row.id), since)):
            found[row.id] = QueuedTurns(project=row.project, positions=positions)
    return dict(reversed(found.items()))


def _positions(session: Session, since: datetime) -> list[int]:
    """Return the positions of recent user messages, leaving out those that a fork copied."""
    since = max(since, session.created_at - _CREATION)
    return [
        position
        for position, message in enumerate(session.messages)
        if message.role == "user" and not message.channel
        if message.timestamp and message.timestamp >= since
    ]
