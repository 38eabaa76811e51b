"""Claude Code's record of each running process, in `sessions/PID.json`."""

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
        self._records: dict[Path, Record] = {}

    def statuses(self, folder: Path, processes: Sequence[psutil.Process]) -> Iterator[Status]:
        home = folder.parent if folder.name == "projects" else Path(inside(folder, ".claude"))
        for path in filter(Path.is_file, sorted((home / "sessions").glob("[0-9]*.json"))):
            with suppress(OSError, ValueError):  # Caught in mid-write, it keeps its last value.
                self._records[path] = object_of(orjson.loads(path.read_bytes()))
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


def _is_alive(record: Record, path: Path) -> bool:
    """Return True if the process that wrote a record still runs, and not another with its id."""
    with suppress(psutil.Error, OSError, KeyError, TypeError, ValueError, OverflowError):
        process, recorded = psutil.Process(record["pid"] + 0), str(record.get("procStart"))
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        if recorded.isdigit() and (ticks := start_ticks(process.pid)):
            return ticks == recorded
        return process.create_time() <= path.stat().st_mtime + 1
    return False
