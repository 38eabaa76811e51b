"""The user's processes that run an agent's program."""

import os
import time
from contextlib import suppress

import psutil

from mindpane_store.agents.registry import agents

_YOUNG_SECONDS, _RESCAN_SECONDS = 3, 60
_INTERPRETERS = "node", "bun", "deno", "python", "sh", "bash", "dash", "zsh"


class ProcessTable:
    """Finds agents' processes. It looks at each process once, so that asking often costs little."""

    def __init__(self) -> None:
        self._kinds = {agent.program: agent.kind for agent in agents() if agent.program}
        self._first_seen: dict[int, float] = {}
        self._found: dict[int, tuple[str, psutil.Process]] = {}
        self._scanned_at = -float("inf")

    def by_kind(self) -> dict[str, list[psutil.Process]]:
        now = time.monotonic()
        # A process may become an agent by `exec`, which is usual only just after it starts.
        is_rescan = now > self._scanned_at + _RESCAN_SECONDS
        arrival = now if self._first_seen else -float("inf")
        self._first_seen = {pid: self._first_seen.get(pid, arrival) for pid in psutil.pids()}
        self._scanned_at = now if is_rescan else self._scanned_at
        for pid, first_seen in self._first_seen.items():
            if is_rescan or now < first_seen + _YOUNG_SECONDS:
                self._inspect(pid)
        self._found = {pid: found for pid, found in self._found.items() if _is_alive(found[1])}
        processes: dict[str, list[psutil.Process]] = {}
        for kind, process in self._found.values():
            processes.setdefault(kind, []).append(process)
        return processes

    def _inspect(self, pid: int) -> None:
        self._found.pop(pid, None)
        with suppress(psutil.Error, OSError):
            process, home = psutil.Process(pid), os.path.expanduser("~")
            if not (kind := self._kinds.get(_program(process.cmdline()))):
                return
            # With another HOME, it writes other logs.
            if process.uids().real == os.getuid() and process.environ().get("HOME", home) == home:
                self._found[pid] = kind, process


def _program(words: list[str]) -> str:
    """Return the name of a command's program, or of the script that it gives an interpreter."""
    names = [os.path.basename(word) for word in words if not word.startswith("-")]
    is_script = names[1:] and names[0].rstrip("0123456789.") in _INTERPRETERS
    return names[1].removesuffix(".js") if is_script else "".join(names[:1])


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
