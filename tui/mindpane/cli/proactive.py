"""`proactive`: messages that the assistant sends unasked."""

import click

from mindpane.cli.base import (
    FREE_TEXT,
    global_option,
    group,
    open_store,
    show_record,
    text_argument,
)
from mindpane.cli.printing import note, say, say_json, say_table
from mindpane.presentation.sanitize import one_line
from mindpane_store import Store
from mindpane_store.files.names import resolve_id


@group()
def proactive() -> None:
    """Messages that the assistant sends unasked, and their limits. Off by default."""


@proactive.command()
def show() -> None:
    """Show the settings, the pending message, the sent ones, and when the next can go."""
    from mindpane_agent.background.proactive.rules import outlook
    from mindpane_store.text.parsing.times import shown_time

    store = open_store()
    record, now = store.proactive.read(), store.now()
    fields = record.model_dump(mode="json", warnings=False)
    fields |= {"sent_today": record.sent_on_day_of(now), "status": outlook(store, now)}
    if global_option("json"):
        say_json(fields)
        return
    show_record({k: v for k, v in fields.items() if k not in ("sent", "daily_count")})
    zone = store.profile.zone()
    rows = [
        (s.id, shown_time(s.delivered_at, zone) if s.delivered_at else "", s.reaction, s.message)
        for s in reversed(record.sent)
    ]
    if rows:
        say("")
        say_table(rows, ("id", "sent", "reaction", "message"))


@proactive.command("set", context_settings=FREE_TEXT)
@click.argument("key")
@click.argument("value")
def set_field(key: str, value: str) -> None:
    """Set one field, such as `enabled` or `preferences.max_daily`."""
    file = open_store().proactive
    file.set(key, file.parse(key, text_argument(value)))


@proactive.command()
@click.argument("text")
@click.option("--at", metavar="TIME", default="now", help="As in 18:30 or 'in 2 hours'.")
@click.option("--topic", metavar="TEXT", default="", help="What the message is about.")
def queue(text: str, at: str, topic: str) -> None:
    """Make TEXT the pending message, in place of any other. All the limits apply to it."""
    from mindpane_store.text.parsing.times import future_time

    store = open_store()
    deliver_at = future_time(at, store.now(), store.proactive.zone())
    store.proactive.propose(text_argument(text), deliver_at, topic)
    _say_outlook(store)


@proactive.command()
def cancel() -> None:
    """Drop the pending message."""
    file = open_store().proactive
    if pending := file.read().pending:
        file.cancel()
    note(f"Cancelled: {one_line(pending.message)}" if pending else "No message is pending.")


@proactive.command()
@click.argument("prefix", metavar="ID")
@click.argument("reaction", type=click.Choice(["positive", "neutral", "negative"], False))
@click.option("--avoid", metavar="TOPIC", help="Also avoid this topic from now on.")
def react(prefix: str, reaction: str, avoid: str | None) -> None:
    """React to a sent message. That counts as answering it."""
    file = open_store().proactive
    sent = {message.id: message for message in file.read().sent}
    message_id = resolve_id(prefix, sent, "sent message", "proactive show")
    file.react(message_id, reaction)
    if avoid is not None:
        file.avoid(avoid)
    elif reaction == "negative":
        topic = one_line(sent[message_id].context, 60) or "TOPIC"
        note(f"To hear no more of it, add --avoid {topic!r}.")


@proactive.command()
def resume() -> None:
    """End a pause that unanswered messages or failures caused."""
    from mindpane_agent.background.proactive import rules

    store = open_store()
    rules.resume(store, store.now())
    _say_outlook(store)


def _say_outlook(store: Store) -> None:
    from mindpane_agent.background.proactive.rules import outlook

    note(outlook(store, store.now()))
