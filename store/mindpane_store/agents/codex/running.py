"""Which Codex sessions run. Codex holds a rollout open, and logs each turn's start and end.

It does not log that it asks for approval. That shows as a command or a patch that was called and
has not begun. For an MCP call, only its terminal's title shows it.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import orjson
import psutil

from mindpane_store.agents.codex.lineage import id_in
from mindpane_store.agents.codex.rollout import item_of
from mindpane_store.files import disk
from mindpane_store.files.jsonl import Record
from mindpane_store.model.running import (
    IDLE,
    PERMISSION,
    STARTS_WITHIN_SECONDS,
    UNKNOWN,
    WAITING,
    WORKING,
    Status,
    approval_wait,
)
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log_source import inside
from mindpane_store.system import started_at, terminal_of
from mindpane_store.text.parsing.dates import moment_or_none

_OPENS_WITHIN_SECONDS = 10  # A terminal opens its first session this soon after its own start.
_NEED_APPROVAL = "exec_command", "shell", "shell_command", "apply_patch"
_ASK = {"request_user_input": "answer", "request_permissions": PERMISSION}


class _Rollout:
    """The current turn of a rollout, which is read on from where the last read stopped."""

    def __init__(self, path: str) -> None:
        self._path, self._offset = path, 0
        self._calls: dict[str, tuple[str, float]] = {}
        self._is_in_turn, self._asks_user = False, True
        self._folder, self._window = "", 0
        self.created_at = self.written_at = 0.0

    def status(self, process: psutil.Process) -> Status:
        self._read_on()
        session_id, state = id_in(os.path.basename(self._path)), IDLE
        waiting_for, since = self._wait(process) if self._is_in_turn else (None, 0)
        if self._is_in_turn:
            state = WAITING if waiting_for else WORKING
        if state == WORKING and not since and self._asks_user:
            since = min((at for tool, at in self._calls.values() if tool[:5] == "mcp__"), default=0)
            state = UNKNOWN if 0 < since < time.time() - STARTS_WITHIN_SECONDS else state
        about = session_id, process.pid, self._folder, state, waiting_for, since
        return Status(*about, self._window or None, by_title=_state_by_title)

    def _wait(self, process: psutil.Process) -> tuple[str | None, float]:
        for tool, called in self._calls.values():
            if tool in _ASK:
                return _ASK[tool], called
            if tool in _NEED_APPROVAL and self._asks_user:
                return approval_wait(process, called)
        return None, 0

    def _read_on(self) -> None:
        with open(self._path, "rb") as file:
            file.seek(self._offset)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._offset += len(line)
                with suppress(ValueError):
                    self._take(object_of(orjson.loads(line)))

    def _take(self, record: Record) -> None:
        kind, item = item_of(record)
        event = item.get("type") if kind == "event_msg" else None
        if written := moment_or_none(record.get("timestamp")):
            self.written_at = written.timestamp()
        if kind == "session_meta" and (created := moment_or_none(item.get("timestamp"))):
            self.created_at = self.created_at or created.timestamp()
        if kind in ("session_meta", "turn_context"):
            self._folder = text_of(item.get("cwd")) or self._folder
            is_users = item.get("approvals_reviewer") in (None, "user")
            self._asks_user = is_users and item.get("approval_policy") != "never"
        elif event in ("task_started", "task_complete", "turn_aborted"):
            self._is_in_turn, self._calls = event == "task_started", {}
        elif kind.endswith("_call"):
            tool, space = text_of(item.get("name")), text_of(item.get("namespace"))
            tool = space if space.startswith("mcp__") else tool
            self._calls[text_of(item.get("call_id"))] = tool, self.written_at
        elif kind.endswith("_call_output"):
            self._calls.pop(text_of(item.get("call_id")), None)
        if event and type(window := item.get("model_context_window")) is int:
            self._window = window


def _state_by_title(title: str) -> str:
    has_spinner = any("\u2800" <= letter <= "\u28ff" for letter in title)
    return WORKING if has_spinner else WAITING if "] Action Required" in title else UNKNOWN


class CodexMonitor:
    def __init__(self) -> None:
        self._open: dict[tuple[Path, psutil.Process], tuple[object, dict[str, _Rollout]]] = {}

    def statuses(self, folder: Path, processes: Sequence[psutil.Process]) -> Iterator[Status]:
        self._open = {key: held for key, held in self._open.items() if key[1] in processes}
        for process in processes:
            with suppress(psutil.Error, OSError):
                for rollout in self._held(folder, process):
                    yield from _in_its_terminal(rollout, process, processes)

    def _held(self, folder: Path, process: psutil.Process) -> list[_Rollout]:
        """Return the rollouts that a process has open.

        Listing its files is slow, so that waits until their number or Codex's locks change.
        """
        home = os.path.realpath(inside(folder, ".codex"))
        sign = process.num_fds(), disk.signature(f"{home}/thread-writer-locks"), time.time() // 30
        last_sign, held = self._open.get((folder, process), (None, {}))
        if sign != last_sign:
            paths = (file.path for file in process.open_files() if _is_written(file))
            held = {
                path: held.get(path) or _Rollout(path)
                for path in paths
                if path.startswith(f"{home}/") and os.path.basename(path).startswith("rollout-")
            }
            self._open[folder, process] = sign, held
        return [*held.values()]


def _in_its_terminal(
    rollout: _Rollout, holder: psutil.Process, processes: Sequence[psutil.Process]
) -> Iterator[Status]:
    """Credit a session of Codex's daemon to the terminal in its folder that can have it open.

    The daemon holds a session after its terminal has closed. That one runs only during a turn.
    """
    status = rollout.status(holder)
    if "--listen" not in holder.cmdline():
        yield status
        return
    folder, clients, openers = os.path.realpath(status.folder), {}, {}
    for process in processes:
        with suppress(psutil.Error):
            if (device := terminal_of(process)) and process.cwd() == folder:
                started = started_at(process)
                if started < rollout.written_at or "resume" in process.cmdline():
                    clients[device] = process.pid
                if 0 < rollout.created_at - started < _OPENS_WITHIN_SECONDS:
                    openers[device] = process.pid
    if len(likely := openers or clients) == 1:
        yield status._replace(pid=likely.popitem()[1])
    elif likely or status.state != IDLE:
        yield status


def _is_written(file: object) -> bool:
    return getattr(file, "mode", "a") != "r"  # Only Linux gives the mode.
