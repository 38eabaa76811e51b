"""When formation runs: after a quiet spell, or on request. One at a time for a data folder."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta

from mindpane_agent.background.formation.job import FormationJob, FormationResult
from mindpane_agent.chat.formation_queue import FormationQueue, QueuedTurns
from mindpane_agent.events import Event
from mindpane_agent.models.config import ModelChoice, ModelConfig, configured_model
from mindpane_store import NotFoundError, Session, Store, StoreError
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.files.lease import Lease
from mindpane_store.files.progress import Progress, no_progress
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.config.known_settings import MEMORY_IDLE_MINUTES, MEMORY_MODEL

_RECENT = timedelta(days=7)
_CREATION = timedelta(seconds=1)  # The first message is stamped just before its session is.


def memory_model(store: Store, choice: ModelChoice = None) -> ModelConfig | None:
    name, chat = store.settings.value(MEMORY_MODEL).strip(), configured_model(store, choice)
    if not name:
        return chat
    if not chat:
        return configured_model(store, name)
    model = replace(chat, name=name)
    keeps_key = chat.typed_key and model.key_account == chat.key_account
    return model if keeps_key else replace(model, typed_key="")


async def form_due(store: Store, now: datetime, model: ModelChoice = None) -> list[Event]:
    """Form each session that has been quiet long enough, and return an event for each."""
    if not await asyncio.to_thread(_due, store, now):
        return []
    news = []
    async with _alone(store, wait=False) as is_alone:
        due = await asyncio.to_thread(_due, store, now) if is_alone else {}
        for session_id, entry in due.items():
            try:
                outcome = await _form(store, session_id, entry, now, model, unasked=True)
            except StoreError as problem:
                text = f"Memory formation of {session_id} will be retried: {problem}"
                news.append(Event(text, is_problem=True))
            else:
                news += [Event(str(outcome))] if outcome else []
    return news


async def form_now(
    store: Store, model: ModelChoice = None, progress: Progress = no_progress
) -> tuple[list[FormationResult], list[StoreError]]:
    """Form all waiting turns, outside the daily budget. One failure does not stop the rest."""
    outcomes, problems = [], []
    if not (waiting := await asyncio.to_thread(_on_request, store)):
        return [], []
    async with _alone(store, wait=True):
        for number, (session_id, entry) in enumerate(waiting.items(), 1):
            progress(number, len(waiting))
            try:
                if outcome := await _form(store, session_id, entry, store.now(), model):
                    outcomes.append(outcome)
            except StoreError as problem:
                problems.append(problem)
    return outcomes, problems


def plan(store: Store, session_id: str, model: ModelChoice = None) -> FormationJob:
    """Plan the formation of all of a session that is not yet formed, whichever agent made it."""
    return FormationJob(store, session_id, memory_model(store, model))


def plan_waiting(store: Store, model: ModelChoice = None) -> list[FormationJob]:
    """Plan the jobs that `form_now` would run."""
    jobs = (_job(store, key, entry, model) for key, entry in _on_request(store).items())
    return [job for job in jobs if job and job.turns]


async def form_planned(job: FormationJob, progress: Progress = no_progress) -> FormationResult:
    async with _alone(job.store, wait=True):
        return await job.run(job.store.now(), progress=progress)


def _due(store: Store, now: datetime) -> dict[str, QueuedTurns]:
    waiting = FormationQueue(store).waiting()
    idle = store.settings.value(MEMORY_IDLE_MINUTES) * 60 if waiting else 0
    return {key: entry for key, entry in waiting.items() if entry.due_at(idle) <= now.timestamp()}


def _on_request(store: Store) -> dict[str, QueuedTurns]:
    return FormationQueue(store).waiting() | _library_turns(store)


def _library_turns(store: Store) -> dict[str, QueuedTurns]:
    """Find the turns saved through the library, in mindpane's own chats but not workers' runs.

    The library does not queue them for formation.
    """
    since, found = store.now() - _RECENT, {}
    recent = Filters(after=since.timestamp(), archived=False, kinds=[OWN_SOURCE])
    for row in store.catalog.sessions(recent):
        is_chat = row.project and row.path.endswith(".json") and not row.damaged
        if is_chat and (positions := _positions(store.sessions.get(row.id), since)):
            found[row.id] = QueuedTurns(project=row.project, positions=positions)
    return dict(reversed(found.items()))


def _positions(session: Session, since: datetime) -> list[int]:
    """Return the positions of recent user messages, leaving out those that a fork copied."""
    since = max(since, session.created_at - _CREATION)
    return [
        position
        for position, message in enumerate(session.messages)
        if message.role == "user" and not message.channel
        if message.timestamp and message.timestamp >= since
    ]


def _job(
    store: Store, session_id: str, entry: QueuedTurns, choice: ModelChoice
) -> FormationJob | None:
    if session_id in store.catalog.labels.read().hidden:
        return None
    model = memory_model(store, choice)
    noted_since = FormationQueue(store).waiting().get(session_id, entry)
    positions = sorted({*entry.positions, *noted_since.positions})
    try:
        return FormationJob(store.in_project(entry.project), session_id, model, positions)
    except NotFoundError:
        return None


async def _form(
    store: Store,
    session_id: str,
    entry: QueuedTurns,
    now: datetime,
    model: ModelChoice,
    *,
    unasked: bool = False,
) -> FormationResult | None:
    buffer = FormationQueue(store)
    try:
        if (job := await asyncio.to_thread(_job, store, session_id, entry, model)) is None:
            await asyncio.to_thread(buffer.formed, session_id, 0, now.timestamp())
            return None
        outcome = await job.run(now, unasked=unasked)
    except Exception as problem:  # Whatever the cause, it must not be retried at once.
        await asyncio.to_thread(buffer.failed, session_id, str(problem), now.timestamp())
        raise
    return outcome if outcome.turns else None


@asynccontextmanager
async def _alone(store: Store, *, wait: bool) -> AsyncIterator[bool]:
    """Take the formation lock, so that two processes never pay for the same call."""
    lease = Lease(store.data_folder.internal / "formation.lock")

    def take() -> bool:
        with store.data_folder.lock():  # It makes the folder, and refuses one that is unsafe.
            pass
        return lease.take()

    try:
        while not (is_taken := await asyncio.to_thread(take)) and wait:
            pass  # Each try waits a moment, and a cancel gets in between two.
        yield is_taken
    finally:
        lease.release()
