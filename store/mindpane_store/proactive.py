"""`proactive.json`: the switch, the limits, the one pending message and those already sent."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated

from pydantic import AliasChoices, Field

from mindpane_store.files.folder import Folder
from mindpane_store.names import existing_spelling
from mindpane_store.record_file import RecordFile
from mindpane_store.records import Count, Flag, Number, Record, Strings, Time


class PendingMessage(Record):
    id: str = ""
    message: str = ""
    deliver_at: Time = None
    context: str = ""
    created_at: Time = None


class SentMessage(Record):
    id: str = ""
    message: str = ""
    delivered_at: Time = None
    context: str = ""
    created_at: Time = None
    reaction: str = ""
    reaction_detail: str = ""


class Preferences(Record):
    min_gap_hours: Annotated[Number, Field(ge=0)] = 4
    max_daily: Annotated[Count, Field(ge=0)] = 3
    avoided_topics: Strings = []
    preferred_times: str = ""


class Proactive(Record):
    enabled: Flag = False
    pending: PendingMessage | None = None
    sent: list[SentMessage] = Field([], validation_alias=AliasChoices("sent", "history"))
    preferences: Preferences = Preferences()
    daily_count: Count = 0

    def sent_on_day_of(self, now: datetime) -> int:
        times = (sent.delivered_at for sent in self.sent if sent.delivered_at)
        return sum(time.astimezone(now.tzinfo).date() == now.date() for time in times)


class ProactiveFile(RecordFile[Proactive]):
    def __init__(self, folder: Folder, *, polyclaw: bool) -> None:
        self._polyclaw = polyclaw
        super().__init__(folder, existing_spelling(folder.root, "proactive.json"), Proactive)
