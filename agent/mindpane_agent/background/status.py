"""Whether anything runs when the app is closed, and background work at a glance."""

import hashlib
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mindpane_agent.background.budget import TokenBudget
from mindpane_agent.background.maintenance import backs_up_while_disabled
from mindpane_agent.background.proactive.rules import outlook
from mindpane_store import Store, StoreError
from mindpane_store.errors import explained
from mindpane_store.files import disk
from mindpane_store.files.lease import Lease
from mindpane_store.state.config.known_settings import BACKGROUND, DAILY_TOKENS
from mindpane_store.text.parsing.times import shown_time

_LATELY = timedelta(minutes=65)  # So that an hourly cron line counts.


def daemon_lease(store: Store) -> Lease:
    return Lease(_mark(store, "daemon"))


def note_tick(store: Store) -> None:
    with store.warn_on_failure(), explained("write", path := _mark(store, "tick")):
        disk.make_dirs(path.parent)
        path.touch(0o600)


def runs_unattended(store: Store) -> bool:
    """Return True if a daemon is running, or cron has ticked lately."""
    return store.settings.value(BACKGROUND) and bool(_unattended_runner(store))


def unattended_line(store: Store) -> str:
    if not store.settings.value(BACKGROUND):
        owner = store.conventions.owner
        why = f", as {owner} runs this folder's schedule" if owner else ""
        but = ", but for backups" if backs_up_while_disabled(store) else ""
        return f"Nothing runs by itself{but}: background.enabled is false{why}."
    return _unattended_runner(store) or (
        "Nothing runs while the app is closed, unless you start `mindpane daemon`."
    )


def summary(store: Store) -> list[str]:
    now, lines = store.now(), [unattended_line(store)]
    for describe in (_schedule_line, outlook, budget_line):
        try:
            lines.append(describe(store, now))
        except StoreError as problem:
            lines.append(str(problem))
    return lines


def budget_line(store: Store, now: datetime) -> str:
    spent, limit = TokenBudget(store).spent(now), store.settings.value(DAILY_TOKENS)
    return f"{spent:,} of {limit:,} background tokens are used or set aside today."


def _schedule_line(store: Store, now: datetime) -> str:
    scheduler = store.scheduler
    if not (tasks := scheduler.tasks()):
        return "No tasks are scheduled."
    last_runs = [runs[0] for task in tasks if (runs := scheduler.runs(task.id))]
    counts = {
        "on": sum(task.is_active for task in tasks),
        "off": sum(not task.enabled and not task.problem for task in tasks),
        "stopped by a mistake": sum(bool(task.problem) for task in tasks),
        "not completed last time": sum(run.outcome not in ("ran", "running") for run in last_runs),
    }
    line = "Tasks: " + ", ".join(f"{count} {what}" for what, count in counts.items() if count) + "."
    if slots := [slot for task in tasks if (slot := scheduler.next_run(task, now))]:
        when = (
            "is due now"
            if min(slots) <= now
            else f"is on {shown_time(min(slots), scheduler.zone())}"
        )
        line += f" The next {when}."
    return line


def _unattended_runner(store: Store) -> str:
    if daemon_lease(store).is_held():
        return "A daemon is running, so work goes on when the app is closed."
    if signature := disk.signature(_mark(store, "tick")):
        at = datetime.fromtimestamp(signature[0] / 1e9, UTC)
        if abs(datetime.now(UTC) - at) <= _LATELY:
            return f"`mindpane tick` last ran at {at.astimezone(store.profile.zone()):%H:%M}."
    return ""


def _mark(store: Store, kind: str) -> Path:
    """Return a marker's path in the user's state folder, which no sync copies to other machines."""
    folder = hashlib.sha256(os.fsencode(os.path.realpath(store.data_dir))).hexdigest()[:16]
    return store.state_folder.root / "background" / f"{folder}.{kind}"
