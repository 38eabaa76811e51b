"""What a session has cost, and how full the model's context was at its last reply."""

from functools import lru_cache
from typing import NamedTuple

from mindpane_agent.models.ollama import last_context_length
from mindpane_store import Session, Store, Usage
from mindpane_store.activity.usage.prices import Rate, context_window, cost
from mindpane_store.activity.usage.report import Total
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.config.known_settings import PROMPT_TOKENS


class Meter(NamedTuple):
    """If the model's window is not known, `limit` is our own budget for a request."""

    total: Total | None = None
    used: int = 0
    limit: int = 0
    is_window: bool = False


def read_meter(store: Store, session: Session) -> Meter:
    """Measure a session's cost and context. It loads the price list, so call it in a thread.

    Another agent's log may hold requests that are not among its messages, so `usage` prices that.
    """
    paid = [(m, m.usage, m.model or session.model) for m in session.messages if m.usage]
    if not paid or session.source != OWN_SOURCE:
        return Meter()
    total = Total.of(
        _priced(model, (m.timestamp or session.updated_at).timestamp(), usage)
        for m, usage, model in paid
    )
    last, usage, model = paid[-1]
    if last.is_summary or (session.agent and last.tool_calls):  # Their usage covers several calls.
        return Meter(total)
    window = last_context_length(model) or context_window(model)
    return Meter(total, usage.total, window or store.settings.value(PROMPT_TOKENS), bool(window))


@lru_cache(maxsize=10_000)
def _priced(model: str, time: float, usage: Usage) -> Total:
    dollars, lacking = cost(Rate(model), time, 1, usage, 0)
    return Total("", usage, dollars, frozenset([] if lacking is None else [lacking]))
