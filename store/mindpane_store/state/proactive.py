"""`proactive.json`: the switch, the limits, the one pending message and those already sent."""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BeforeValidator, Field

from mindpane_store.errors import InvalidValueError, NotFoundError
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.record_file import RecordFile
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.keys import key_in, pick, put, section
from mindpane_store.text.parsing.records import (
    ANY_CASE,
    Count,
    Flag,
    Number,
    Record,
    Strings,
    without_nulls,
)
from mindpane_store.text.parsing.times import Windows, WrittenTime, in_utc
from mindpane_store.text.unicode import as_text, well_formed

KEPT_MESSAGES = 100
REACTIONS = ("positive", "neutral", "negative")
_SENT = ("sent", "history")
_SINGULARS = (("s$", ""), ("ies$", "y"), ("(?<=[sxzh])es$", ""))


def _joined(value: object) -> object:
    return ", ".join(map(as_text, value)) if isinstance(value, list) else value


class _Message(Record):
    id: str = ""
    message: str = ""
    context: str = ""
    created_at: WrittenTime = None


class PendingMessage(_Message):
    deliver_at: WrittenTime = None


class SentMessage(_Message):
    delivered_at: WrittenTime = None
    reaction: Annotated[str, ANY_CASE] = ""
    reaction_detail: str = ""


class Preferences(Record):
    min_gap_hours: Annotated[Number, Field(ge=0, le=100_000)] = 4
    max_daily: Annotated[Count, Field(ge=0)] = 3
    avoided_topics: Strings = []
    # Checked where it is used, so that a bad window holds messages but hides nothing.
    preferred_times: Annotated[str, BeforeValidator(_joined)] = ""

    def avoided_topic_in(self, *texts: str) -> str:
        """Return the first avoided topic that the texts name, in any case, singular or plural."""
        text = _plain("\n".join(texts))
        return next((t for t in self.avoided_topics if _names(text, _plain(t))), "")


class Proactive(Record):
    enabled: Flag = False
    pending: PendingMessage | None = None
    sent: Annotated[list[SentMessage], BeforeValidator(without_nulls)] = Field(
        [], validation_alias=AliasChoices(*_SENT)
    )
    preferences: Preferences = Preferences()
    daily_count: Count = 0

    def sent_on_day_of(self, now: datetime) -> int:
        """Count the messages sent on `now`'s day, in its zone. `daily_count` alone has no date."""
        times = (sent.delivered_at for sent in self.sent if sent.delivered_at)
        listed = sum(time.astimezone(now.tzinfo).date() == now.date() for time in times)
        return max(listed, self.daily_count) if listed >= KEPT_MESSAGES else listed


_Timed = TypeVar("_Timed", bound=_Message)


class ProactiveFile(RecordFile[Proactive]):
    """Read and write `proactive.json`. `mindpane_agent` decides when a message may be sent."""

    def __init__(self, workspace: Workspace, user_zone: Callable[[], tzinfo]) -> None:
        self._conventions, self._user_zone = workspace.conventions, user_zone
        folder = workspace.data_folder
        super().__init__(folder, existing_spelling(folder.root, "proactive.json"), Proactive)

    def _blank(self) -> dict[str, Any]:
        sent, count = ("history", {}) if self._conventions.owner else ("sent", {"daily_count": 0})
        preferences = Preferences().model_dump(warnings=False)
        return {"enabled": False, "pending": None, sent: [], "preferences": preferences, **count}

    def zone(self) -> tzinfo:
        """Return the zone of the preferred times, and of times that name none.

        Polyclaw's is UTC.
        """
        return UTC if self._conventions.uses_utc else self._user_zone()

    def read(self) -> Proactive:
        return self._in_zone(super().read())

    def read_strictly(self) -> Proactive:
        """Read the file, and raise if it is broken: nothing is sent on a stale value."""
        return self._in_zone(self._file.read_strictly())

    def is_on(self) -> bool:
        return self._file.read_strictly().enabled

    def update(self, values: Mapping[str, Any]) -> None:
        flat: dict[str, Any] = {}
        for key, value in values.items():
            steps, plain = self._checked(key, value)
            # Field by field, so that a key that Polyclaw would fail on is refused.
            inner = plain if isinstance(plain, dict) else {"": plain}
            for name, item in inner.items():
                path, item = self._checked(".".join([*steps, name]).rstrip("."), item)
                flat[".".join(path)] = item
        if "sent" in flat:
            raise InvalidValueError("sent is a log", "Use `mindpane proactive react` on a message.")
        Windows.parse(flat.get("preferences.preferred_times", ""))
        with self._file.folder.lock():
            if any(key.startswith("pending.") for key in flat) and not self.read().pending:
                if not flat.get("pending.message", "").strip():
                    raise InvalidValueError("no message is pending", "Set pending.message first.")
                flat = {f"pending.{name}": v for name, v in _new("", None, "", None).items()} | flat
            super().update(flat)

    def propose(
        self,
        message: str,
        deliver_at: datetime | None = None,
        context: str = "",
        *,
        now: datetime | None = None,
    ) -> None:
        """Make this the one pending message, replacing any other.

        With no `deliver_at`, it is due now.
        """
        message, context = well_formed(message).strip(), well_formed(context).strip()
        if not message:
            raise InvalidValueError("the message is empty", "Write something to send.")
        if topic := self.read().preferences.avoided_topic_in(message, context):
            fix = "Reword it, or take the topic off the list."
            raise InvalidValueError(f"the message names the avoided topic {topic!r}", fix)
        pending = _new(message, in_utc(deliver_at, self.zone()), context, now)
        self._file.edit(lambda raw: put(raw, "pending", pending), "propose a message")

    def cancel(self, note: str = "cancel the pending message") -> None:
        self._file.edit(lambda raw: put(raw, "pending", None), note)

    def record_delivery(self, pending: PendingMessage, now: datetime) -> None:
        """Move `pending` to the sent list. A message that has replaced it meanwhile stays."""
        row = {
            "id": pending.id,
            "message": pending.message,
            "delivered_at": now.astimezone(UTC).isoformat(),
            "context": pending.context,
            "created_at": pending.created_at.isoformat() if pending.created_at else "",
            "reaction": None,
            "reaction_detail": "",
        }

        def change(raw: dict[str, Any]) -> None:
            before = self._in_zone(Proactive.interpret(raw))
            if before.pending == pending:
                put(raw, "pending", None)
            key = key_in(raw, *self._conventions.preferred(_SENT))
            raw[key] = [*(raw.get(key) or []), row][-KEPT_MESSAGES:]
            if key_in(raw, "daily_count") in raw:
                today = before.sent_on_day_of(now.astimezone(self._user_zone()))
                put(raw, "daily_count", today + 1)

        self._file.edit(change, "activity")

    def react(self, message_id: str, reaction: str, detail: str = "") -> None:
        if reaction not in REACTIONS:
            fix = f"Use {', '.join(REACTIONS)}."
            raise InvalidValueError(f"there is no reaction {reaction!r}", fix)

        def change(raw: dict[str, Any]) -> None:
            for row in reversed(pick(raw, *_SENT) or []):
                if row and as_text(pick(row, "id")) == message_id:
                    put(row, "reaction", reaction)
                    if detail:
                        put(row, "reaction_detail", well_formed(detail))
                    return
            fix = "See `mindpane proactive show`."
            raise NotFoundError(f"there is no sent message {message_id!r}", fix)

        self._file.edit(change, "react to a message")

    def avoid(self, topic: str) -> None:
        if not (topic := " ".join(well_formed(topic).split())):
            raise InvalidValueError("the topic is empty", "Name it in a word or two.")

        def change(raw: dict[str, Any]) -> None:
            topics = Proactive.interpret(raw).preferences.avoided_topics
            if _plain(topic) not in map(_plain, topics):
                put(section(raw, "preferences"), "avoided_topics", [*topics, topic])

        self._file.edit(change, "avoid a topic")

    def _in_zone(self, record: Proactive) -> Proactive:
        if not record.pending and not record.sent:
            return record
        zone, pending = self.zone(), record.pending
        is_real = pending and pending.message.strip()
        pending = _with_zone(pending, zone) if pending and is_real else None
        sent = [_with_zone(message, zone) for message in record.sent]
        return record.model_copy(update={"pending": pending, "sent": sent})


def _new(message: str, at: datetime | None, context: str, now: datetime | None) -> dict[str, str]:
    now = (now or datetime.now(UTC)).astimezone(UTC)
    return {
        "id": os.urandom(4).hex(),
        "message": message,
        "deliver_at": (at or now).isoformat(),
        "context": context,
        "created_at": now.isoformat(),
    }


def _with_zone(message: _Timed, zone: tzinfo) -> _Timed:
    moved = {
        name: in_utc(value, zone)
        for name, value in vars(message).items()
        if isinstance(value, datetime) and value.utcoffset() != timedelta()
    }
    return message.model_copy(update=moved) if moved else message


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join(re.split(r"[\s_-]+", re.sub("[\u0300-\u036f]", "", letters))).strip()


def _names(text: str, topic: str) -> bool:
    if not topic or not topic.isascii():
        return bool(topic) and topic in text  # Many scripts put no space between words.
    forms = {topic, f"{topic}s", f"{topic}es", re.sub("y$", "ies", topic)}
    if len(topic) > 3 and topic != "news":
        forms |= {re.sub(plural, single, topic) for plural, single in _SINGULARS}
    words = "|".join(map(re.escape, forms))
    return bool(re.search(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])", text))
