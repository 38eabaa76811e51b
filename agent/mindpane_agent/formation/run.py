"""When formation runs: after a quiet spell, or on request. One at a time for a data folder."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from mindpane_agent.formation.buffer import Buffer
from mindpane_agent.models.config import ModelConfig, configured_model
from mindpane_store import NotFoundError, Store, StoreError
from mindpane_store.errors import explained
from mindpane_store.known_settings import MEMORY_IDLE_MINUTES, MEMORY_MODEL
from mindpane_store.projects import in_project

if TYPE_CHECKING:
    from mindpane_agent.formation.job import Job, Outcome, Progress

_POLL_SECONDS = 0.05

# The name from `--model`, or a whole model whose key is held only in memory.
ChatModel = str | ModelConfig | None


def memory_model(store: Store, chat: ChatModel = None) -> ModelConfig | None:
    name = store.settings.value(MEMORY_MODEL).strip()
    if not isinstance(chat, ModelConfig):
        return configured_model(store, name or chat)
    model = replace(chat, name=name or chat.name)
    return model if model.key_account == chat.key_account else replace(model, typed_key="")


async def form_due(store: Store, now: datetime, model_name: ChatModel = None) -> list[str]:
    """Form each session that has been quiet long enough. Returns a line for each."""
    if not await asyncio.to_thread(_due, store, now):
        return []
    lines = []
    async with _alone(store, wait=False) as is_alone:
        for session_id in await asyncio.to_thread(_due, store, now) if is_alone else ():
            try:
                outcome = await _form_waiting(store, session_id, now, model_name, unasked=True)
            except StoreError as problem:
                lines.append(f"Memory formation of {session_id} will be retried: {problem}")
            else:
                lines += [str(outcome)] if outcome else []
    return lines


async def form_now(
    store: Store, model_name: ChatModel = None, progress: Progress | None = None
) -> tuple[list[Outcome], list[StoreError]]:
    """Form all waiting turns, outside the daily budget. One failure does not stop the rest."""
    outcomes, problems, buffer = [], [], Buffer(store)
    if not await asyncio.to_thread(buffer.waiting):
        return [], []
    async with _alone(store, wait=True):
        waiting = list(await asyncio.to_thread(buffer.waiting))
        for number, session_id in enumerate(waiting, 1):
            if progress:
                progress(number, len(waiting))
            try:
                if outcome := await _form_waiting(store, session_id, store.now(), model_name):
                    outcomes.append(outcome)
            except StoreError as problem:
                problems.append(problem)
    return outcomes, problems


def plan(store: Store, session_id: str, model_name: ChatModel = None) -> Job:
    """All of a session that is not yet formed, whoever made it. Show its estimate first."""
    from mindpane_agent.formation.job import Job

    return Job(store, session_id, memory_model(store, model_name))


def plan_waiting(store: Store, model_name: ChatModel = None) -> list[Job]:
    """What `form_now` would do."""
    jobs = (_waiting_job(store, key, model_name) for key in Buffer(store).waiting())
    return [job for job in jobs if job and job.turns]


async def form_planned(job: Job, progress: Progress | None = None) -> Outcome:
    async with _alone(job.store, wait=True):
        return await job.run(job.store.now(), progress=progress)


def _due(store: Store, now: datetime) -> list[str]:
    waiting = Buffer(store).waiting()
    idle = store.settings.value(MEMORY_IDLE_MINUTES) * 60 if waiting else 0
    return [key for key, entry in waiting.items() if entry.due_at(idle) <= now.timestamp()]


def _waiting_job(store: Store, session_id: str, model_name: ChatModel) -> Job | None:
    from mindpane_agent.formation.job import Job

    if (entry := Buffer(store).waiting().get(session_id)) is None:
        return None
    model = memory_model(store, model_name)
    try:
        return Job(in_project(store, entry.project), session_id, model, entry.positions)
    except NotFoundError:
        return None


async def _form_waiting(
    store: Store, session_id: str, now: datetime, model_name: ChatModel, *, unasked: bool = False
) -> Outcome | None:
    buffer = Buffer(store)
    try:
        if (job := await asyncio.to_thread(_waiting_job, store, session_id, model_name)) is None:
            await asyncio.to_thread(buffer.formed, session_id, 0, now.timestamp())
            return None
        outcome = await job.run(now, unasked=unasked)
    except Exception as problem:  # Whatever the cause, it must not be retried at once.
        await asyncio.to_thread(buffer.failed, session_id, str(problem), now.timestamp())
        raise
    return outcome if outcome.turns else None


@asynccontextmanager
async def _alone(store: Store, *, wait: bool) -> AsyncIterator[bool]:
    """Keeps two processes from paying for the same call. A crash releases it."""
    import filelock

    folder = store.data_folder
    lock = filelock.FileLock(folder.internal / "formation.lock", mode=folder.file_mode)

    def prepare() -> None:
        with folder.lock():
            pass

    await asyncio.to_thread(prepare)
    try:
        while True:
            with explained("write to the folder", folder.root), suppress(filelock.Timeout):
                lock.acquire(timeout=0)
            if lock.is_locked or not wait:
                break
            await asyncio.sleep(_POLL_SECONDS)
        yield lock.is_locked
    finally:
        lock.release()
