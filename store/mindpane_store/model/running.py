"""What an agent's folder fills in to tell which of its sessions run, and in what state."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mindpane_store.system import started_at

if TYPE_CHECKING:
    from psutil import Process

# The states, with the most urgent first. An unknown one is in a turn, and may work or wait.
STATES = WAITING, UNKNOWN, WORKING, IDLE = "waiting", "unknown", "working", "idle"
PERMISSION = "permission prompt"
STARTS_WITHIN_SECONDS = 1.0


class Status(NamedTuple):
    """A process that has a session open. With no `state`, the end of the session's log decides.

    `since` is when a wait began, which tells one wait from the next. A working session has it
    while it may be about to wait. `by_title` tells an unknown state from the terminal's title.
    """

    session_id: str
    pid: int
    folder: str
    state: str | None = None
    waiting_for: str | None = None
    since: float = 0
    context_window: int | None = None
    tmux_pane: str = ""
    by_title: Callable[[str], str] | None = None


class Monitor(Protocol):
    """Reads an agent's own record of what runs. One instance is asked up to twice a second."""

    def statuses(self, folder: Path, processes: Sequence[Process]) -> Iterable[Status]:
        """Yield the running sessions of a source's folder. `processes` run the agent's program."""


def approval_wait(process: Process, called: float) -> tuple[str | None, float]:
    """Return `waiting_for` and `since` for a command that was called and has no result yet.

    An agent starts an allowed command at once, so one with no process waits for approval.
    """
    import psutil  # The app's first frame needs this module's names, and not psutil.

    if time.time() < called + STARTS_WITHIN_SECONDS:
        return None, called
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            if started_at(child) >= called - 0.05:
                return None, 0
    return PERMISSION, called
