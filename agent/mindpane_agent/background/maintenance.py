"""Maintenance that needs no model. Each job is safe to run in several processes at once."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from mindpane_agent.background.daily_backup import back_up
from mindpane_agent.chat.checkpoint import recover
from mindpane_store import Store
from mindpane_store.state.config.known_settings import BACKGROUND
from mindpane_store.text.plurals import counted

_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)
Run = Callable[[Store, datetime], Awaitable[str | None]]


class MaintenanceJob(NamedTuple):
    """A maintenance job. `run` may return a message for the user."""

    name: str
    every: timedelta
    run: Run


async def _archive(store: Store, now: datetime) -> str:
    moved = await asyncio.to_thread(store.in_each_project, lambda s: s.archive.apply(now=now))
    count = sum(map(len, moved))
    return f"Archived {counted(count, 'idle session')}." if count else ""


def _in_thread(work: Callable[[Store], object]) -> Run:
    async def run(store: Store, now: datetime) -> None:
        await asyncio.to_thread(work, store)

    return run


_SAFEKEEPING = (
    MaintenanceJob("Saving interrupted turns", _MINUTE, _in_thread(recover)),
    MaintenanceJob(
        "Keeping copies of other agents' sessions",
        _HOUR,
        _in_thread(lambda store: store.sources.keep_copies()),
    ),
    MaintenanceJob("The daily backup", _HOUR, back_up),
)
_TIDYING = (
    MaintenanceJob("Removing expired entries", _MINUTE, _in_thread(Store.sweep)),
    MaintenanceJob("Archiving", _HOUR, _archive),
)


def maintenance_jobs(store: Store) -> tuple[MaintenanceJob, ...]:
    if not store.data_dir.is_dir():
        return ()
    if store.settings.value(BACKGROUND):
        return _SAFEKEEPING + _TIDYING
    return _SAFEKEEPING if backs_up_while_disabled(store) else ()


def backs_up_while_disabled(store: Store) -> bool:
    """Return True if backups run although background work is off, as in a Polyclaw folder."""
    is_unchosen = store.settings.get(BACKGROUND.key) is None
    return is_unchosen and (store.data_folder.internal / "history").is_dir()
