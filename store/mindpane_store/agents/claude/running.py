"""Claude Code's record of each running process, in `sessions/PID.json`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import orjson
import psutil

from mindpane_store.files.jsonl import Record
from mindpane_store.model.running import IDLE, WAITING, WORKING, Status
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.log_source import inside
from mindpane_store.system import start_ticks

_STATES = {"busy": WORKING, "waiting": WAITING, "idle": IDLE, "shell": IDLE}


class ClaudeMonitor:
    def __init__(self) -> None:
        self._records: dict[str, Record] = {}

    def statuses(self, folder: Path, processes: Sequence[psutil.Process]) -> Iterator[Status]:
        home = folder.parent if folder.name == "projects" else inside(folder, ".claude")
        for path in _record_files(f"{home}/sessions"):
            # A record that is caught in mid-write keeps its last value.
            with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:
                self._records[path] = object_of(orjson.loads(file.read()))
            record = self._records.get(path, {})
            if record.get("sessionId") and _is_alive(record, path):
                state, since = _STATES.get(text_of(record.get("status"))), 0.0
                if state == WAITING and type(record.get("statusUpdatedAt")) is int:
                    since = record["statusUpdatedAt"] / 1000
                yield Status(
                    text_of(record["sessionId"]),
                    record["pid"],
                    text_of(record.get("cwd")),
                    state,
                    text_of(record.get("waitingFor")) or None if state == WAITING else None,
                    since,
                    tmux_pane=text_of(record.get("tmux")).rpartition(".")[2],
                )


def _record_files(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted(e.path for e in entries if e.name.endswith(".json") and e.is_file())
    return []


def _is_alive(record: Record, path: str) -> bool:
    """Return True if the process that wrote a record still runs, and not another with its id."""
    pid, recorded = record.get("pid"), str(record.get("procStart"))
    if type(pid) is not int:
        return False
    if recorded.isdigit() and (ticks := start_ticks(pid)):
        return ticks == recorded
    with suppress(psutil.Error, OSError, ValueError, OverflowError):
        process = psutil.Process(pid)
        is_older = process.create_time() <= os.path.getmtime(path) + 1
        return is_older and process.status() != psutil.STATUS_ZOMBIE
    return False
