"""Upkeep that needs no model. Each chore is safe to run in several processes at once."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from mindpane_agent.chat.unfinished import recover
from mindpane_store import Store, StoreError
from mindpane_store.known_settings import BACKGROUND
from mindpane_store.projects import in_project, known_projects

Result = TypeVar("Result")
_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)


class Chore(NamedTuple):
    """`run` gives something to tell the user, or ""."""

    name: str
    every: timedelta
    run: Callable[[Store, datetime], str]


def _recover(store: Store, now: datetime) -> str:
    recover(store)
    return ""


def _sweep(store: Store, now: datetime) -> str:
    store.sweep()
    return ""


def _archive(store: Store, now: datetime) -> str:
    count = sum(_in_each_project(store, lambda there: len(there.archive.apply(now=now))))
    return f"Archived {count:,} idle session{'s' * (count != 1)}." if count else ""


def _keep_copies(store: Store, now: datetime) -> str:
    store.sources.keep_copies()
    return ""


def _back_up(store: Store, now: datetime) -> str:
    local = now.astimezone(store.profile.zone())
    _in_each_project(store, lambda there: there.backups.daily(local))
    return ""


def _in_each_project(store: Store, work: Callable[[Store], Result]) -> list[Result]:
    """One project's failure is raised only when all the others have had their turn."""
    results, failures = [], []
    for project in known_projects(store) or [store.data_dir]:
        try:
            results.append(work(in_project(store, str(project))))
        except StoreError as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
    return results


_SAFEKEEPING = (
    Chore("Saving interrupted turns", _MINUTE, _recover),
    Chore("Keeping copies of other agents' sessions", _HOUR, _keep_copies),
    Chore("The daily backup", _HOUR, _back_up),
)
_TIDYING = (Chore("Removing expired entries", _MINUTE, _sweep), Chore("Archiving", _HOUR, _archive))


def wanted_chores(store: Store) -> tuple[Chore, ...]:
    if not store.data_dir.is_dir():
        return ()
    if store.settings.value(BACKGROUND):
        return _SAFEKEEPING + _TIDYING
    return _SAFEKEEPING if keeps_safe_anyway(store) else ()


def keeps_safe_anyway(store: Store) -> bool:
    """In a Polyclaw folder nobody chose to switch work off, so what we changed is backed up."""
    is_unchosen = store.settings.get(BACKGROUND.key) is None
    return is_unchosen and (store.data_folder.internal / "history").is_dir()
