"""One thing that formation learnt, and where it came from."""

from typing import Annotated, Any, Literal

from mindpane_store.text.parsing.records import ANY_CASE, Count, Record, Strings, Time

# How a follow-up's context starts. The session's id and the quotation come next.
FOLLOW_UP_CONTEXT = "You said in session"
EXTRACT_TITLE = "Extract of your own words"

FactKind = Literal["fact", "preference", "mood", "log"]
# `waiting` is in the inbox. `pending` is accepted, but not yet in its note or the profile.
FactState = Literal["waiting", "pending", "kept", "replaced", "forgotten"]


class Fact(Record):
    """One remembered fact. `topic` is a note's slug, a preference's name or a log entry's title.

    `message` counts from 0. `sources` are fingerprints of the quoted sentences. `previous` is the
    profile's value before formation first changed it. A forgotten fact keeps no words.
    """

    id: str
    kind: Annotated[FactKind, ANY_CASE] = "fact"
    state: Annotated[FactState, ANY_CASE] = "kept"
    topic: str = ""
    text: str = ""
    quote: str = ""
    session: str = ""
    message: Count = 0
    project: str = ""
    model: str = ""
    said_at: Time = None
    formed_at: Time = None
    replaces: str = ""
    previous: Any = None
    sources: Strings = []
    fingerprint: str = ""

    @property
    def statement(self) -> str:
        """Return the text, with a label if it needs one to be understood alone."""
        label = {"preference": self.topic, "mood": "mood"}.get(self.kind)
        return f"{label}: {self.text}" if label else self.text

    @property
    def day(self) -> str:
        return self.said_at.date().isoformat() if self.said_at else "undated"

    @property
    def place(self) -> str:
        notes = {"fact": f"topics/{self.topic}", "log": f"daily/{self.day}"}
        return notes.get(self.kind, "profile")

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"sources", "fingerprint", "previous"})


class FactsRecord(Record):
    """The content of `facts.json`. `formed` and `extracted` list the turns read, by session."""

    facts: list[Fact] = []
    formed: dict[str, str] = {}
    extracted: dict[str, str] = {}
