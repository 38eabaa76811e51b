"""Describe a secret and where it was found, without holding the secret."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.model.sessions.summary import iso_seconds
from mindpane_store.text import rule as kinds

_WITH_NO_PREFIX = kinds.PASSWORD, kinds.IN_URL, kinds.IN_COMMAND, kinds.IN_HEADER


class LeakPlace(NamedTuple):
    """One place of a secret. `sent_to` names the model or the agents that received it.

    In a session, `message` counts from 0, and is None for a part of the log that is not shown.
    """

    path: str
    source: str
    time: float
    sent_to: str = ""
    session: str | None = None
    message: int | None = None
    line: int | None = None
    part: str | None = None  # The version, the member of a backup, or the table.

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"time": iso_seconds(self.time), "sent_to": self.sent_to or None}


class Sighting(NamedTuple):
    id: str
    kind: str
    preview: str

    @classmethod
    def of(cls, kind: str, secret: bytes) -> "Sighting":
        """Describe a secret by its id and a preview that is just long enough to recognise it."""
        text = secret.decode(errors="replace")
        if kind == kinds.PRIVATE_KEY:
            preview = text.removeprefix("-----").partition("-----")[0][:40]
        elif kind in _WITH_NO_PREFIX or len(text) < 20:
            preview = "•" * 8
        else:
            preview = f"{text[: min(len(text) // 6, 7)]}…{text[-min(len(text) // 10, 4) :]}"
        return cls(hashlib.sha256(b"".join(secret.split())).hexdigest()[:12], kind, preview)


class Leak(NamedTuple):
    """One secret, with its places, oldest first."""

    id: str
    kind: str
    preview: str
    places: list[LeakPlace]
    dismissed: bool = False

    @property
    def first_seen(self) -> float:
        return self.places[0].time

    @property
    def sent_to(self) -> list[str]:
        names = (name for place in self.places for name in place.sent_to.split(", "))
        return [*dict.fromkeys(filter(None, names))]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "first_seen": iso_seconds(self.first_seen),
            "sent": bool(self.sent_to),
            "sent_to": self.sent_to,
            "places": [place.as_json() for place in self.places],
        }


class ScanReport(NamedTuple):
    """The result of a scan. `unread` gives the cause and the fix for each place that was missed."""

    leaks: list[Leak]
    unread: dict[Path, str]
