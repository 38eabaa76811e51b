"""When a message may go. The same answer guards a model call, a delivery and the status line."""

from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from mindpane_agent.background.proactive.state import session_of, state_of
from mindpane_store import InvalidValueError, Store
from mindpane_store.state.config.known_settings import AWAY_HOURS, BACKGROUND
from mindpane_store.state.proactive import PendingMessage, Proactive, SentMessage
from mindpane_store.text.parsing.times import Windows, shown_time

MOST_FAILURES = 5
MOST_UNANSWERED = 3
EXPIRY = timedelta(hours=24)
_RESUME = "Resume in /proactive, or with `mindpane proactive resume`."


class Hold(NamedTuple):
    """A reason why no message may go. With no `until`, it lasts until the user acts."""

    reason: str
    until: datetime | None = None


def hold(store: Store, record: Proactive, now: datetime) -> Hold | None:
    """Return the rule that blocks any new message now, if there is one."""
    if not record.enabled:
        return Hold("Proactive messages are off.")
    if record.preferences.max_daily == 0:
        return Hold("The daily cap is 0.")
    if fault := fault_in(record.preferences.preferred_times):
        return Hold(f"Held: {fault}")
    if reason := pause(store, record, now):
        return Hold(reason)
    waits = _waits(store, record, now)
    earliest = max([now, *(wait.until for wait in waits if wait.until)])
    windows = Windows.parse(record.preferences.preferred_times)
    opening = windows.next_open(earliest, store.proactive.zone())
    if opening > earliest:
        waits.append(Hold("it is outside the preferred times", opening))
    return Hold(waits[0].reason, opening) if waits else None


def pending_hold(store: Store, record: Proactive, now: datetime) -> Hold | None:
    """Return the rule that blocks the pending message now, if there is one."""
    pending = record.pending or PendingMessage()
    start = max(now, pending.deliver_at or now)
    held = hold(store, record, start)
    if held and not held.until:
        return held
    if topic := record.preferences.avoided_topic_in(pending.message, pending.context):
        return Hold(f"Held: the pending message names the avoided topic {topic!r}.")
    return held or (Hold("it is set for then", start) if start > now else None)


def fault_in(preferred_times: str) -> str:
    try:
        Windows.parse(preferred_times)
    except InvalidValueError as problem:
        return str(problem)
    return ""


def expires_at(pending: PendingMessage) -> datetime | None:
    due = pending.deliver_at or pending.created_at
    return due and due + EXPIRY


def pause(store: Store, record: Proactive, now: datetime) -> str:
    """Return why messages are paused, or "" if they are not."""
    state = state_of(store).read()
    if state.failures >= MOST_FAILURES:
        return (
            f"Paused after {state.failures} failures: {state.last_failure.rstrip('.')}. {_RESUME}"
        )
    last = record.sent[-MOST_UNANSWERED:]
    if len(last) == MOST_UNANSWERED and all(_is_unanswered(store, sent, now) for sent in last):
        return f"Paused after {MOST_UNANSWERED} unanswered messages. {_RESUME}"
    return ""


def resume(store: Store, now: datetime) -> None:
    state_of(store).update(failures=0, last_failure="", retry_at=None, resumed_at=now)


def last_seen(store: Store) -> datetime | None:
    with store.warn_on_failure():
        return max(filter(None, store.profile.read().interaction_log), default=None)
    return None


def away_from(store: Store) -> datetime | None:
    """Return when the model may next be asked for a message; None if the user was never here."""
    if (seen := last_seen(store)) is None:
        return None
    away = seen + timedelta(hours=min(store.settings.value(AWAY_HOURS), 1e6))
    return max(away, state_of(store).read().next_ask_at or away)


def outlook(store: Store, now: datetime) -> str:
    """Describe when the next message can go, or which rule holds it."""
    record, zone = store.proactive.read(), store.profile.zone()
    if record.enabled and not store.settings.value(BACKGROUND):
        return "Held: the setting background.enabled is false."
    held = pending_hold(store, record, now) if record.pending else hold(store, record, now)
    if held and not held.until:
        return held.reason
    at = held.until if held and held.until else now
    if record.pending and (expiry := expires_at(record.pending)) and expiry < at:
        return "The pending message will be more than a day overdue, and will expire unsent."
    subject = "The pending message" if record.pending else "Nothing is pending. A message"
    if held:
        return f"{subject} can go {shown_time(at, zone)}: {held.reason}."
    return f"{subject} can go now."


def _waits(store: Store, record: Proactive, now: datetime) -> list[Hold]:
    preferences, state = record.preferences, state_of(store).read()
    local = now.astimezone(store.profile.zone())
    waits = []
    if record.sent_on_day_of(local) >= preferences.max_daily:
        midnight = datetime.combine(local.date() + timedelta(days=1), time(), local.tzinfo)
        reason = f"the daily cap of {preferences.max_daily} is reached"
        waits.append(Hold(reason, midnight.astimezone(UTC)))
    if last := max((sent.delivered_at for sent in record.sent if sent.delivered_at), default=None):
        hours = preferences.min_gap_hours
        waits.append(Hold(f"the minimum gap is {hours:g}h", last + timedelta(hours=hours)))
    waits.append(Hold(f"the last try failed ({state.last_failure.rstrip('.')})", state.retry_at))
    return [wait for wait in waits if wait.until and wait.until > now]


def _is_unanswered(store: Store, sent: SentMessage, now: datetime) -> bool:
    state, session_id, at = state_of(store).read(), session_of(sent), sent.delivered_at
    if sent.reaction or not at or (state.resumed_at and at <= state.resumed_at):
        return False
    if session_id not in state.delivered:
        # We cannot see answers to another program's messages, so any user activity counts as one.
        return now - at < timedelta(days=7) and (last_seen(store) or at) <= at
    if not store.sessions.exists(session_id):
        return True
    return all(message.role != "user" for message in store.sessions.get(session_id).messages)
