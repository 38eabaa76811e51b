"""Sessions, search and recall: only what the user shares, with secrets redacted."""

from typing import Annotated, Generic

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from mindpane_agent.servers.http.requests import ServedStore
from mindpane_agent.servers.http.responses import Data, Ok
from mindpane_store import Attachment, ToolCall, Usage
from mindpane_store.text.masking import redacted_value

router = APIRouter(tags=["sessions"])
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=1_000_000)]
Budget = Annotated[int, Query(ge=0, le=1_000_000)]


class _Row(BaseModel):
    """A row from the store's `as_json`. Fields that are not declared here are served too."""

    model_config = ConfigDict(extra="allow")

    id: str
    title: str
    source: str = Field(description="`mindpane`, or the agent whose log this is")
    project: str
    model: str
    updated_at: Time
    archived: bool


class SessionRow(_Row):
    agent: str = Field(description="The worker agent's name, if this is a run of one")
    message_count: int
    created_at: Time
    damaged: bool
    pinned: bool
    path: str


class MessageRow(BaseModel):
    model_config = ConfigDict(extra="allow")

    role: str
    content: str
    timestamp: Time | None
    channel: str
    status: str = Field(description="`cut` if the reply did not reach its end")
    model: str
    tool_calls: list[ToolCall]
    attachments: list[Attachment]
    usage: Usage | None


class SessionDetail(SessionRow):
    status: str
    problems: list[str]
    messages: list[MessageRow]


class SearchHit(_Row):
    kind: str = Field(description="`session` or `note`")
    snippet: str
    highlights: list[tuple[int, int]] = Field(description="The spans of `snippet` that matched")
    position: int = Field(description="The message or line that `snippet` is from, from 0")


class PassageRow(BaseModel):
    model_config = ConfigDict(extra="allow")

    kind: str = Field(description="`session` or `note`")
    id: str
    title: str
    source: str
    project: str
    message: int = Field(description="The place of its best message or line, from 0")
    timestamp: Time
    text: str
    matched: list[str] = Field(description="The words for which it was chosen")


class Page(Ok[Data], Generic[Data]):
    """One page of results. `next_offset` is null on the last page."""

    next_offset: int | None


@router.get("/sessions")
def list_sessions(
    store: ServedStore, limit: Limit = 100, offset: Offset = 0
) -> Page[list[SessionRow]]:
    """List the sessions, newest first, as `mindpane sessions list --json` does."""
    rows = store.sources.shared_sessions(limit + 1, offset)
    return _page([SessionRow(**redacted_value(row.as_json())) for row in rows], limit, offset)


@router.get("/sessions/{id}")
def get_session(
    id: str, store: ServedStore, limit: Limit = 200, offset: Offset = 0
) -> Page[SessionDetail]:
    """Return a session as `sessions show --json` does. Pages count messages, oldest first."""
    session = store.sources.shared_session(id)
    end, count = offset + limit, session.message_count
    shown = session.model_copy(update={"messages": session.messages[offset:end]})
    data = redacted_value(shown.as_json()) | {"message_count": count}
    return Page(data=SessionDetail(**data), next_offset=end if end < count else None)


@router.get("/search")
def search(
    q: str, store: ServedStore, limit: Limit = 20, offset: Offset = 0
) -> Page[list[SearchHit]]:
    """Search, and return the best hits first, as `mindpane search --json` does."""
    hits = store.search.query(q, limit + 1, shared_only=True, offset=offset)
    return _page([SearchHit(**redacted_value(hit.as_json())) for hit in hits], limit, offset)


@router.get("/recall")
def recall(q: str, store: ServedStore, budget: Budget = 8000) -> Ok[list[PassageRow]]:
    """Return the passages that bear on a question, best first, in at most `budget` characters."""
    passages = store.search.recall(q, budget, shared_only=True)
    return Ok(data=[PassageRow(**redacted_value(passage.as_json())) for passage in passages])


def _page(rows: list[Data], limit: int, offset: int) -> Page[list[Data]]:
    """Build a page from `rows`, which has one more than `limit` if another page follows."""
    more = len(rows) > limit
    return Page(data=rows[:limit], next_offset=offset + limit if more else None)
