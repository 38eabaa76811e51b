"""Agent runs: an append-only log of turns.

Our lines carry only what is new, and number each turn. Other programs' lines may repeat all
turns so far.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.fields import (
    attachment_records,
    content_text,
    read_attachments,
    read_calls,
    read_usage,
)
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import (
    CUT,
    Attachment,
    Message,
    ToolCall,
    Usage,
    reasoning_alone,
)
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.keys import key_in, pick
from mindpane_store.text.parsing.dates import iso, moment_or_none, seconds_or_none
from mindpane_store.text.unicode import as_text

_OPEN_TURNS = 200


def is_run(record: Record) -> bool:
    return key_in(record, "sessionID", "turns") in record and "role" not in record


def read(log: Log) -> Iterator[Message]:
    """Yield a run's messages. A cursor's state is the highest turn number before it."""
    if log.is_resumed and not all(_only_follows(line[2], log.state) for line in log.lines()):
        log.restart()
    streams = log.is_large
    if streams:  # Old turns can be dropped from memory only if no later line changes them.
        trial = Run([])
        for _ in trial.messages(log.lines(), streams=True):
            pass
        streams = not trial.is_revised
    run = Run([], log.transcript)
    yield from run.messages(log.lines(), streams=streams)
    if last := run.last_opening:
        line, before = last
        log.mark(line, run.given - len([*run.turns[-1].messages()]), max(before, log.state or 0))


def _only_follows(record: Record, number: int) -> bool:
    turns = _read_turns(record)
    return not turns or (len(turns) == 1 and (turns[0].number or 0) > number)


@dataclass(slots=True)
class _Turn:
    number: int | None
    request: str = ""
    response: str = ""
    calls: tuple[ToolCall, ...] = ()
    asked_at: datetime | None = None
    answered_at: datetime | None = None
    is_cut: bool = False
    usage: Usage | None = None
    mentions: tuple[ToolCall, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    reasoning: str = ""
    forgotten: tuple[int, int] | None = None

    def hashes(self) -> tuple[int, int]:
        return self.forgotten or (hash(self.request), hash((self.response, self.calls)))

    def continues_as(self, other: _Turn) -> bool:
        return self.hashes()[0] == hash(other.request) and other.response.startswith(self.response)

    def forget(self) -> None:
        """Drop the turn's text, keeping only the hashes that recognise it if it is repeated."""
        self.forgotten = self.hashes()
        self.request, self.response, self.calls = "", "", ()
        self.mentions, self.attachments, self.reasoning = (), (), ""

    def messages(self) -> Iterator[Message]:
        if self.request:
            yield Message(
                "user", self.request, self.asked_at, "", self.mentions, attachments=self.attachments
            )
        if self.response or self.calls or self.reasoning:
            status = CUT if self.is_cut else ""
            yield Message(
                "assistant",
                self.response,
                self.answered_at,
                "",
                self.calls,
                status,
                usage=self.usage,
                provider_data=reasoning_alone(self.reasoning),
            )


class Run:
    def __init__(self, records: Iterable[Record], transcript: Transcript | None = None) -> None:
        self.turns: list[_Turn] = []
        self._unnumbered: list[_Turn] = []
        self._numbered: dict[int, _Turn] = {}
        self._transcript, self._highest = transcript or Transcript("", ""), 0
        self.given, self.is_revised = 0, False
        # The line that opened the last turn and the turn number before it, if no other turn came
        # since.
        self.last_opening: tuple[Line, int] | None = None
        for record in records:
            self._take(record)

    def messages(self, lines: Iterable[Line], *, streams: bool) -> Iterator[Message]:
        """Add these lines and yield the messages.

        With `streams`, old turns are yielded early and dropped.
        """
        done = 0
        for line in lines:
            before = self._highest
            self._take(line[2])
            if self._highest > before and _only_follows(line[2], before):
                self.last_opening = line, before
            elif not _only_follows(line[2], before - 1):
                self.last_opening = None
            while streams and len(self.turns) - done > _OPEN_TURNS:
                yield from self._give(self.turns[done])
                self.turns[done].forget()
                done += 1
        for turn in self.turns[done:]:
            yield from self._give(turn)

    def record(self, session_id: str, **fields: object) -> Record:
        return {"sessionID": session_id, "agentID": self._transcript.agent, "turns": [], **fields}

    def message_record(self, session_id: str, message: Message, now: datetime) -> Record:
        """Return a new message's record. A request opens a turn, and a reply joins the last one."""
        last = self.turns[-1].number if self.turns else None
        following = max(len(self.turns), self._highest) + 1
        turn: Record
        if message.role == "user":
            turn = {"n": following, "request": message.content}
            said: Record = {
                "mentions": [dict(call) for call in message.tool_calls],
                "attachments": attachment_records(message),
            }
        else:
            said = {
                "toolCalls": [dict(call) for call in message.tool_calls],
                "response": message.content,
                "reasoning": message.reasoning,
                "status": message.status,
                "usage": dict(message.usage or {}),
            }
            turn = {"n": following if last is None else last}
        turn |= {name: value for name, value in said.items() if value}
        return self.record(session_id, turns=[turn | {"ts": iso(now)}])

    def _give(self, turn: _Turn) -> list[Message]:
        messages = list(turn.messages())
        self.given += len(messages)
        return messages

    def _take(self, record: Record) -> None:
        about = self._transcript
        about.agent = as_text(pick(record, "agentID")) or about.agent
        about.created_at = about.created_at or seconds_or_none(pick(record, "createdAt"))
        for name in ("title", "model", "project", "status"):
            if (value := pick(record, name)) is not None:
                setattr(about, name, as_text(value))
        turns = _read_turns(record)
        if len(turns) == 1 and turns[0].number is not None:
            self._add(turns[0])
            return
        earlier = (self.turns, self._unnumbered)
        repeated = next((known for known in earlier if _repeats(known, turns)), [])
        for known, again in zip(repeated, turns, strict=False):
            if known.forgotten:
                self.is_revised |= known.forgotten != again.hashes()
            else:
                known.response, known.calls = again.response, again.calls or known.calls
        for turn in turns[len(repeated) :]:
            self._add(turn)

    def _add(self, turn: _Turn) -> None:
        known = None if turn.number is None else self._numbered.get(turn.number)
        if known is None:
            self.turns.append(turn)
            if turn.number is None:
                self._unnumbered.append(turn)
            else:
                self._numbered[turn.number] = turn
                self._highest = max(self._highest, turn.number)
            return
        self.is_revised |= bool(known.forgotten)
        if turn.request:  # The whole turn again, not an addition to it.
            known.response, known.calls = turn.response or known.response, turn.calls or known.calls
        else:
            known.response = "\n\n".join(filter(None, (known.response, turn.response)))
            known.reasoning = "\n\n".join(filter(None, (known.reasoning, turn.reasoning)))
            known.calls += turn.calls
            known.usage = turn.usage + known.usage if turn.usage else known.usage
        known.answered_at, known.is_cut = turn.answered_at or known.answered_at, turn.is_cut


def _repeats(known: list[_Turn], turns: list[_Turn]) -> bool:
    return len(turns) >= len(known) and all(map(_Turn.continues_as, known, turns))


def _read_turns(record: Record) -> list[_Turn]:
    raw = pick(record, "turns")
    return [_read_turn(t) for t in raw if isinstance(t, dict)] if isinstance(raw, list) else []


def _read_turn(raw: Record) -> _Turn:
    number, moment = raw.get("n"), moment_or_none(pick(raw, "ts", "timestamp"))
    return _Turn(
        number if isinstance(number, int) else None,
        _text(pick(raw, "request")),
        _text(pick(raw, "response")),
        read_calls(pick(raw, "toolCalls")),
        moment,
        moment,
        raw.get("status") == CUT,
        read_usage(raw.get("usage")),
        read_calls(raw.get("mentions")),
        read_attachments(raw.get("attachments")),
        as_text(raw.get("reasoning")),
    )


def _text(part: object) -> str:
    if isinstance(part, dict) and (inner := pick(part, "content", "text")) is not None:
        return content_text(inner)
    return content_text(part)
