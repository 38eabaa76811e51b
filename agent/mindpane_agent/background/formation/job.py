"""Form one session: plan the chunks, ask the model about each, and save the verified facts."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from mindpane_agent.background.budget import TokenBudget
from mindpane_agent.background.formation.excerpts import Exchange, exchanges, in_chunks
from mindpane_agent.background.formation.prompt import FollowUp, Formation, request_for
from mindpane_agent.background.formation.verifier import Verifier, clean, find_quote
from mindpane_agent.chat.formation_queue import FormationQueue
from mindpane_agent.models.client import ModelClient
from mindpane_agent.models.config import ModelConfig, ModelError
from mindpane_agent.models.errors import ModelRefusal
from mindpane_agent.models.request import Request, request_tokens
from mindpane_store import Store, StoreError
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.state.memory.fact import EXTRACT_TITLE, FOLLOW_UP_CONTEXT, Fact
from mindpane_store.text.masking import redact
from mindpane_store.text.phrases import content_words
from mindpane_store.text.plurals import counted

_TYPICAL_ANSWER_TOKENS = 500
_MOST_ANSWER_TOKENS = 4096  # This limit also covers a model's reasoning.
_KNOWN_FACTS = 20
_KNOWN_TOPICS = 50
_PLURALS = {"log entry": "log entries"}

Chunk = Sequence[Exchange]
_LATEST_HOURS = 24 * 90


@dataclass
class FormationResult:
    """What formation did. `unfounded` counts the facts dropped for lack of a quotation."""

    session_id: str
    title: str
    turns: int = 0
    tokens: int = 0
    unfounded: int = 0
    follow_up: str = ""
    facts: list[Fact] = field(default_factory=list)

    def __str__(self) -> str:
        made = Counter(_label(fact) for fact in self.facts)
        del made["mood"]
        parts = [counted(count, label, _PLURALS.get(label, "")) for label, count in made.items()]
        parts += ["a follow-up"] if self.follow_up else []
        parts += [f"{self.unfounded} dropped as unquoted"] if self.unfounded else []
        what = ", ".join(parts) or "nothing new"
        return f"Formed {counted(self.turns, 'turn')} of “{clean(self.title, 60)}”: {what}"

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"facts": [fact.as_json() for fact in self.facts]}


def _label(fact: Fact) -> str:
    if fact.kind == "log":
        return "log extract" if fact.topic == EXTRACT_TITLE else "log entry"
    return "inbox item" if fact.state == "waiting" else fact.kind


class FormationJob:
    """The work of forming one session. Nothing is written before `run`, so it can be estimated.

    With `positions`, only the turns made through mindpane; with None, all that are not formed.
    """

    def __init__(
        self,
        store: Store,
        session_id: str,
        model: ModelConfig | None,
        positions: Sequence[int] | None = None,
    ) -> None:
        self.store, self.model, self._facts = store, model, store.facts
        self._is_recent, self._read_at = positions is not None, time.time()
        session = store.sessions.get(session_id)  # A read-only file may still hold erased text.
        said = [message.with_texts(store.erased.text) for message in session.messages]
        self.session = session.model_copy(update={"messages": said})
        count = self.session.message_count
        self._messages_covered = min(count, max(positions) + 1) if positions else count
        if self.session.damaged and not self.session.messages:
            raise StoreError(self.session.problems[0])
        forgotten = {p for f in self._facts.all() if f.state == "forgotten" for p in f.sources}
        zone = store.profile.zone()
        turns = exchanges(self.session, self._turns_read(), forgotten, positions)
        self.chunks = in_chunks([turn._replace(at=turn.at.astimezone(zone)) for turn in turns])

    @property
    def turns(self) -> int:
        return sum(map(len, self.chunks))

    def estimate(self) -> int:
        """Estimate the input and output tokens of all chunks."""
        if not self.model or not self.chunks:
            return 0
        known = self._known(self.chunks[0])
        requests = (request_for(chunk, *known) for chunk in self.chunks)
        return sum(request_tokens(request) + _TYPICAL_ANSWER_TOKENS for request in requests)

    def __str__(self) -> str:
        what = f"{counted(self.turns, 'turn')} of “{clean(self.session.title, 60)}”"
        if not self.model:
            return f"{what}: no model is set, so only an extract goes to the daily log."
        calls = counted(len(self.chunks), "call")
        return f"{what}: about {self.estimate():,} tokens in {calls} to {self.model.name}."

    def as_json(self) -> dict[str, Any]:
        sizes = {"turns": self.turns, "chunks": len(self.chunks), "tokens": self.estimate()}
        return {"session_id": self.session.id, "model": self.model and self.model.name, **sizes}

    async def run(
        self, now: datetime, *, unasked: bool = False, progress: Progress = no_progress
    ) -> FormationResult:
        """Form and save each chunk in turn, so that a failure or a cancel loses only one call."""
        outcome = FormationResult(self.session.id, self.session.title)
        for number, chunk in enumerate(self.chunks, 1):
            progress(number, len(self.chunks))
            answer = None
            read = await asyncio.to_thread(self._turns_read)
            if not (chunk := [turn for turn in chunk if turn.key not in read]):
                continue
            if self.model and any(turn.said for turn in chunk):
                request = request_for(chunk, *await asyncio.to_thread(self._known, chunk))
                answer, tokens = await self._ask(self.model, request, now if unasked else None)
                outcome.tokens += tokens
            is_latest = self._is_recent and number == len(self.chunks)
            await asyncio.to_thread(self._save, chunk, answer, now, is_latest, outcome)
        await asyncio.to_thread(self._finish)
        return outcome

    def _turns_read(self) -> set[str]:
        return self._facts.turns_read(self.session.id, by_model=self.model is not None)

    def _known(self, chunk: Chunk) -> tuple[list[Fact], list[str]]:
        """Return the facts that the chunk may repeat or outdate, and the topics to reuse."""
        words = set(content_words(" ".join(turn.said for turn in chunk)))

        def relevance(text: str) -> int:
            return -len(words.intersection(content_words(text)))

        facts = [fact for fact in self._facts.remembered() if fact.kind == "fact"]
        facts.sort(key=lambda fact: relevance(f"{fact.topic} {fact.text}"))
        topics = sorted(map(redact, self.store.notes.topics()), key=relevance)
        return facts[:_KNOWN_FACTS], topics[:_KNOWN_TOPICS]

    async def _ask(
        self, model: ModelConfig, request: Request, budget_day: datetime | None
    ) -> tuple[Formation, int]:
        if budget_day is None:
            bounded = replace(request, max_tokens=_MOST_ANSWER_TOKENS)
            return await ModelClient(model).structured(bounded, Formation)
        budget, size = TokenBudget(self.store), request_tokens(request)
        left = await asyncio.to_thread(budget.remaining, budget_day)
        room = max(min(_MOST_ANSWER_TOKENS, left - size), _TYPICAL_ANSWER_TOKENS)
        if not await asyncio.to_thread(budget.reserve, size + room, budget_day):
            fix = "Run `mindpane memory form`, raise background.dailyTokens, or wait a day."
            raise ModelError("the daily token budget is used up", fix)
        tokens = size + _TYPICAL_ANSWER_TOKENS  # Tokens that an interrupted call may have used.
        try:
            bounded = replace(request, max_tokens=room)
            answer, tokens = await ModelClient(model).structured(bounded, Formation)
        except ModelError as error:
            if isinstance(error, ModelRefusal) or error.cause.startswith("cannot connect"):
                tokens = 0
            raise
        finally:
            budget.spend(tokens - size - room, budget_day)
        return answer, tokens

    def _save(
        self,
        chunk: Chunk,
        answer: Formation | None,
        now: datetime,
        is_latest: bool,
        outcome: FormationResult,
    ) -> None:
        store, keys = self.store, [turn.key for turn in chunk]
        name = self.model.name if self.model else ""
        with store.data_folder.lock(), authored_by(MODEL_AUTHOR if self.model else store.author):
            if self._turns_read().intersection(keys):
                return
            verifier = Verifier(store, self.session, chunk, self._facts.all(), name, now)
            facts = []
            if answer:
                logged = self._facts.turns_read(self.session.id, by_model=False).issuperset(keys)
                facts += [] if logged else verifier.log(answer)
                facts += verifier.facts(answer) + (verifier.mood(answer) if is_latest else [])
            elif any(turn.said for turn in chunk):
                facts += verifier.extract()
            self._facts.record(self.session.id, keys, facts, by_model=self.model is not None)
            self._facts.settle()
            if answer and answer.follow_up and is_latest:
                outcome.follow_up = _propose(store, self.session.id, answer.follow_up, chunk, now)
        outcome.turns += len(chunk)
        outcome.unfounded += verifier.unfounded
        outcome.facts += facts

    def _finish(self) -> None:
        with authored_by(MODEL_AUTHOR if self.model else self.store.author):
            problems = self._facts.settle()
        for fact in self._facts.all():
            if fact.id in problems and fact.session == self.session.id:
                raise problems[fact.id]
        buffer = FormationQueue(self.store)
        if self.session.id in buffer.waiting():
            buffer.formed(self.session.id, self._messages_covered, self._read_at)


def _propose(
    store: Store, session_id: str, idea: FollowUp, chunk: Sequence[Exchange], now: datetime
) -> str:
    """Queue a follow-up unless someone else's message is pending. Return it if it was queued."""
    source, message = find_quote(idea.quote, chunk), clean(idea.message, 400)
    if not source or not message:
        return ""
    context = f"{FOLLOW_UP_CONTEXT} {session_id}: {clean(source.quote, 400)}"
    deliver_at = chunk[-1].at + timedelta(hours=min(max(idea.in_hours, 1), _LATEST_HOURS))
    with store.warn_on_failure():
        state = store.proactive.read()
        is_free = not state.pending or state.pending.context.startswith(FOLLOW_UP_CONTEXT)
        avoided = state.preferences.avoided_topic_in(message, context)
        if state.enabled and is_free and not avoided:
            store.proactive.propose(message, max(deliver_at, now), context)
            return message
    return ""
