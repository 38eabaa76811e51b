"""The two forms of the Proactive pane: the settings, and the pending message."""

from datetime import datetime
from typing import Any

from mindpane.widgets.dialogs import Dialog
from mindpane.widgets.fields import FormField, required, typed_field
from mindpane.widgets.form import FormDialog, Values
from mindpane_store import Store
from mindpane_store.files.record_file import field_type
from mindpane_store.state.config.known_settings import AWAY_HOURS, NOTIFY_COMMAND, Setting
from mindpane_store.state.proactive import PendingMessage, Proactive
from mindpane_store.text.parsing.records import checked
from mindpane_store.text.parsing.times import Windows, future_time, typed_time

_SETTINGS: dict[str, Setting[Any]] = {s.key: s for s in (AWAY_HOURS, NOTIFY_COMMAND)}


def settings_fields(store: Store) -> list[FormField]:
    zone = "UTC" if store.conventions.uses_utc else "your zone"
    times = f"As in 09:00-12:00, 22:00-01:00, in {zone}. Empty for any time"

    def own(key: str, label: str, help: str) -> FormField:
        return typed_field(key, label, field_type(Proactive, key)[1], help)

    return [
        own("enabled", "Send messages", "Lets the assistant write to you first"),
        own("preferences.max_daily", "Most in a day", "The day ends at midnight"),
        own("preferences.min_gap_hours", "Hours between", "The minimum gap"),
        FormField(
            "preferences.preferred_times", "Preferred times", help=times, check=Windows.parse
        ),
        own("preferences.avoided_topics", "Avoided topics", "One on each line"),
        typed_field(AWAY_HOURS.key, "Hours away", AWAY_HOURS.type, AWAY_HOURS.help),
        typed_field(NOTIFY_COMMAND.key, "Notify command", NOTIFY_COMMAND.type, NOTIFY_COMMAND.help),
    ]


def settings_values(store: Store, record: Proactive) -> dict[str, Any]:
    own = record.model_dump(include={"enabled", "preferences"}, warnings=False)
    return own | {key: store.settings.value(setting) for key, setting in _SETTINGS.items()}


def save_settings(store: Store, values: Values) -> None:
    """Save the form's values, some to `proactive.json` and the rest to the settings."""
    if own := {key: value for key, value in values.items() if key not in _SETTINGS}:
        store.proactive.update(own)
    for key in values.keys() & _SETTINGS.keys():
        store.settings.set(key, checked(_SETTINGS[key].type, values[key], key))


def pending_dialog(store: Store, pending: PendingMessage | None, title: str) -> Dialog[bool]:
    zone = store.proactive.zone()
    old = pending or PendingMessage()
    at = typed_time(old.deliver_at, zone) if old.deliver_at else "now"

    def when(text: str) -> datetime | None:
        typed = text.strip() or "now"
        return old.deliver_at if typed == at else future_time(typed, store.now(), zone)

    def save(values: Values) -> None:
        store.proactive.propose(values["message"], when(values["at"]), values["context"])

    times = f"Such as 18:30, tomorrow 9am or in 2 hours ({zone})"
    fields = [
        FormField("message", "Message", "long", check=required("what to send")),
        FormField("at", "Not before", help=times, check=when),
        FormField("context", "Topic", help="Offered as a topic to avoid, if it is unwelcome"),
    ]
    values = {"message": old.message, "at": at, "context": old.context}
    draft = store.draft(store.proactive.path, f"pending {old.id}")
    return FormDialog(title, fields, values, save, draft=draft)
