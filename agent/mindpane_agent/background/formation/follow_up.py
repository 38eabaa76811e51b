"""Turn the model's idea for a follow-up into the pending proactive message."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from mindpane_agent.background.formation.excerpts import Exchange
from mindpane_agent.background.formation.prompt import FollowUp
from mindpane_agent.background.formation.verifier import clean, find_quote
from mindpane_store import Store
from mindpane_store.state.memory.fact import FOLLOW_UP_CONTEXT

_LATEST_HOURS = 24 * 90


def propose(
    store: Store, session_id: str, idea: FollowUp, chunk: Sequence[Exchange], now: datetime
) -> str:
    """Queue a follow-up unless someone else's message is pending. Return it if it was queued."""
    source, message = find_quote(idea.quote, chunk), clean(idea.message, 400)
    if not source or not message:
        return ""
    context = f"{FOLLOW_UP_CONTEXT} {session_id}: {clean(source.quote, 400)}"
    deliver_at = chunk[-1].at + timedelta(hours=min(max(idea.in_hours, 1), _LATEST_HOURS))
    with store.warn_on_failure():
        state = store.proactive.read()
        is_free = not state.pending or state.pending.context.startswith(FOLLOW_UP_CONTEXT)
        avoided = state.preferences.avoided_topic_in(message, context)
        if state.enabled and is_free and not avoided:
            store.proactive.propose(message, max(deliver_at, now), context)
            return message
    return ""
