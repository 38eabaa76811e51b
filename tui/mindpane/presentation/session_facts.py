"""A session and a turn, each in one line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mindpane.presentation.formatting import compact, counted, dotted, percent

if TYPE_CHECKING:
    from mindpane_agent.chat.meter import Meter
    from mindpane_store import Message, Session
    from mindpane_store.model.sessions.summary import SessionSummary


def turn_facts(replies: Sequence[Message]) -> str:
    last, used = replies[-1], [reply.usage for reply in replies if reply.usage]
    written = sum(usage.output_tokens for usage in used)
    read = sum(usage.total for usage in used) - written
    when = last.timestamp and f"{last.timestamp.astimezone():%-d %b %H:%M}"
    return dotted(when, used and f"{compact(read)} in, {compact(written)} out", last.model)


def _meter_facts(meter: Meter) -> tuple[str, str]:
    from mindpane.presentation.usage import dollars

    cost = dollars(meter.total) if meter.total and meter.total.cost is not None else ""
    if not meter.used:
        return cost, ""
    of = f"{compact(meter.limit)} {'context' if meter.is_window else 'budget'}"
    return cost, f"{percent(meter.used / meter.limit)} of {of}"


def state_text(session: SessionSummary) -> str:
    """Return a running session's state, as in `waiting: permission prompt`, or else ""."""
    if session.may_be_waiting:
        return "working, or waiting for approval"
    return ": ".join(filter(None, (session.state, session.waiting_for)))


def session_facts(session: Session, files: int, meter: Meter | None = None) -> str:
    return dotted(
        "subagent" if session.parent is not None else "",
        f"on {session.branch}" if session.branch not in ("", "HEAD") else "",
        f"{compact(session.usage.total)} tokens" if session.usage else "",
        *(_meter_facts(meter) if meter else ()),
        f"{counted(files, 'file')} changed" if files else "",
        counted(len(session.subagents), "subagent") if session.subagents else "",
        session.model,
    )
