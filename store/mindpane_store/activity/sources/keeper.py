"""Decide when logs are copied, so that keeping needs no daemon and slows no search."""

import os
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from mindpane_store.activity.sources.grants import Source
from mindpane_store.errors import explained
from mindpane_store.files import disk
from mindpane_store.files.workspace import Workspace
from mindpane_store.model.sessions.log_source import LogSource

_DAY = 86400
_LAST_DAYS = 10  # A log this near its end is copied before a command goes on.
_SPARE_SECONDS = 0.25  # The time that one command gives to the other logs.
_IN_USE_SECONDS = 600  # A log that is still growing is not copied again at each message.
_RECHECK_SECONDS = 3600
_PAUSE_SECONDS = 60  # Between rounds of a backlog, so that not every command pays for it.


class Keeper:
    """Every log is compared with its copy an hour after the time of the file `checked`."""

    def __init__(
        self,
        workspace: Workspace,
        sources: Callable[[], list[Source]],
        logs: Callable[[str], Sequence[LogSource]],
        checked: Path,
    ) -> None:
        self._workspace, self._sources, self._logs = workspace, sources, logs
        self._checked, self._busy = checked, threading.Lock()

    def copy_everything(self, progress: Callable[[int, int], None] | None) -> int:
        """Copy each new or changed log of the sources that are kept, and return how many."""
        from mindpane_store.activity.sources import copying

        due = [
            work
            for kind in dict.fromkeys(s.kind for s in self._sources() if s.keep_copies)
            for work in copying.outdated(self._workspace, kind, self._logs(kind), None)
        ]
        return copying.copy_all(self._workspace, due, progress)

    def catch_up(self, changed: Mapping[str, Collection[str]]) -> None:
        """Copy the logs that a scan found changed, by kind. Once an hour, check them all."""
        if not (kept := [source for source in self._sources() if source.keep_copies]):
            return
        checked = disk.signature(self._checked)
        is_due = not checked or abs(time.time() - checked[0] / 1e9) > _RECHECK_SECONDS
        if not (is_due or any(source.kind in changed for source in kept)):
            return
        with self._busy, self._workspace.data_folder.warn_on_failure():
            is_done = self._copy(kept, None if is_due else changed)
            with explained("write", self._checked):
                if (is_due or not is_done) and os.path.isdir(self._checked.parent):
                    self._checked.touch(0o600)
                    if not is_done:
                        dated = time.time() - _RECHECK_SECONDS + _PAUSE_SECONDS
                        os.utime(self._checked, (dated, dated))

    def _copy(self, kept: list[Source], changed: Mapping[str, Collection[str]] | None) -> bool:
        """Copy logs near their end, and others as time allows. Return False if some are left."""
        from mindpane_store.activity.sources import copying  # Most scans have nothing to copy.

        now, urgent, others = time.time(), list[copying.Outdated](), list[copying.Outdated]()
        for kind in dict.fromkeys(source.kind for source in kept):
            days = [source.days_until_deleted for source in kept if source.kind == kind]
            safe = (min(filter(None, days), default=1e9) - _LAST_DAYS) * _DAY
            only = None if changed is None else changed.get(kind, ())
            for work in copying.outdated(self._workspace, kind, self._logs(kind), only):
                age = now - work.modified
                if abs(age) > _IN_USE_SECONDS or not work.copy.exists():
                    (urgent if age >= safe else others).append(work)
        copying.copy_all(self._workspace, urgent)
        start = time.monotonic()
        copied = copying.copy_all(self._workspace, others, seconds=_SPARE_SECONDS)
        return copied == len(others) or time.monotonic() - start < _SPARE_SECONDS
