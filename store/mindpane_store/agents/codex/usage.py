"""What Codex paid for. Its counts are cumulative, and a fork repeats them under new times."""

from collections.abc import Iterator

from mindpane_store.agents.codex.rollout import item_of, said, spent
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.text.parsing.dates import moment_or_none


def read_charges(log: Log) -> Iterator[Charge]:
    """Yield each request's usage, identified by its running total and its turn or first thread."""
    total, model, thread, turn, provider, tier = log.state or (None, "", "", "", "", "")
    place = 0
    for line in log.lines():
        log.mark(line, place, (total, model, thread, turn, provider, tier))
        (kind, item), charge = item_of(line[2]), None
        if kind == "session_meta":  # A fork repeats its parent's after its own.
            thread = text_of(item.get("forked_from_id") or item.get("id"))
            provider = provider or text_of(item.get("model_provider"))
        elif kind == "event_msg" and item.get("type") == "thread_settings_applied":
            settings = object_of(item.get("thread_settings"))
            model = text_of(settings.get("model")) or model
            provider = text_of(settings.get("model_provider_id")) or provider
            tier = text_of(settings.get("service_tier"))
        elif kind == "turn_context":
            tier = text_of(item.get("service_tier", tier))
            model, turn = text_of(item.get("model")) or model, text_of(item.get("turn_id"))
        elif kind == "message" and item.get("role") == "user" and (text := said(item).content):
            charge = Charge("user", "", id=f"{turn or thread} {total} {text}")
        elif kind == "event_msg" and item.get("type") == "token_count":
            info = object_of(item.get("info"))
            usage, total = spent(info, total), info.get("total_token_usage") or total
            if usage:
                request = f"{turn or thread} {total or place} {usage}"
                charge = Charge("assistant", "", model=model, usage=usage, id=request)
                charge.provider, charge.tier = provider, tier
        if charge:
            charge.timestamp = moment_or_none(line[2].get("timestamp"))
            place += 1
            yield charge
