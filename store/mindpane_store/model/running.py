"""What an agent's folder fills in to tell which of its sessions run, and in what state."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from psutil import Process

# The states, with the most urgent first.
STATES = WAITING, WORKING, IDLE = "waiting", "working", "idle"
PERMISSION = "permission prompt"


class Status(NamedTuple):
    """A process that has a session open. With no `state`, the end of the session's log decides.

    `since` is when a wait began, which tells one wait from the next. A working session has it
    while it may be about to wait.
    """

    session_id: str
    pid: int
    folder: str
    state: str | None = None
    waiting_for: str | None = None
    since: float = 0
    context_window: int | None = None
    tmux_pane: str = ""


class Monitor(Protocol):
    """Reads an agent's own record of what runs. One instance is asked up to twice a second."""

    def statuses(self, folder: Path, processes: Sequence[Process]) -> Iterable[Status]:
        """Yield the running sessions of a source's folder. `processes` run the agent's program."""
