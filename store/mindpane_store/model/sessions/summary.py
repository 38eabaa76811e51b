"""The catalogue's rows. They are named tuples, because lists run to 100,000."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from mindpane_store.text.parsing.dates import iso

OWN_SOURCE = "mindpane"
_RUNNING = "state", "waiting_for", "may_be_waiting"


class SessionSummary(NamedTuple):
    """A session's row in a list. Times are Unix seconds.

    `state` and `waiting_for` are set on the rows of `Sessions.list` and `Running.sessions`.
    A working session `may_be_waiting` if nothing tells whether its call has been approved.
    """

    id: str
    title: str
    source: str
    model: str
    project: str
    agent: str
    message_count: int
    created_at: float
    updated_at: float
    damaged: bool
    archived: bool
    pinned: bool
    path: str
    parent: str | None = None
    subagent_count: int = 0
    state: str | None = None
    waiting_for: str | None = None
    may_be_waiting: bool = False

    @property
    def live(self) -> bool:
        return self.state is not None

    def as_json(self) -> dict[str, Any]:
        times = {
            "created_at": iso_seconds(self.created_at),
            "updated_at": iso_seconds(self.updated_at),
        }
        return {k: v for k, v in self._asdict().items() if k not in _RUNNING} | times


class NoteSummary(NamedTuple):
    """A note's row in a list. Its `id` is its path within its folder."""

    id: str
    title: str
    project: str
    line_count: int
    updated_at: float
    damaged: bool
    path: str

    # Programs read these from any search hit, so a note has them too.
    source: str = OWN_SOURCE
    model: str = ""
    agent: str = ""
    archived: bool = False
    pinned: bool = False

    @property
    def created_at(self) -> float:
        return self.updated_at

    @property
    def message_count(self) -> int:
        return self.line_count

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"updated_at": iso_seconds(self.updated_at)}


Summary = SessionSummary | NoteSummary


def iso_seconds(seconds: float) -> str:
    return iso(datetime.fromtimestamp(seconds, UTC))
