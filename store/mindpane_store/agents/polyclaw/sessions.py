"""A Polyclaw folder other than the data folder. Its sessions have mindpane's own formats."""

import os
from collections.abc import Iterable
from typing import ClassVar

from mindpane_store.files.file_set import Facts
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.state.sessions.own_source import parse_own
from mindpane_store.state.sessions.places import ENDINGS


class PolyclawSource(LogSource):
    marker = "sessions"
    deletes_after_days: ClassVar[int | None] = 7
    endings = ENDINGS

    def directories(self) -> Iterable[str]:
        sessions = self.folder if self.folder.name == "sessions" else self.folder / "sessions"
        return str(sessions), f"{sessions}/archive"

    def facts(self, directory: str, names: list[str]) -> Facts:
        is_archive = os.path.basename(directory) == "archive"
        return {name: {"archived": True} for name in names if is_archive}

    def parse(self, log: Log) -> Iterable[Message]:
        return parse_own(log)
