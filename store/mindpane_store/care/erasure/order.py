"""Describe what to erase. An order is recorded first, so that a later run can finish it."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from mindpane_store.files.erased import Erasure
from mindpane_store.text.parsing.scrub import Scrubber
from mindpane_store.text.traces import Trace, encodings, spellings

DATA = "data"  # The key of the data folder, where other folders use their project's path.
# Each trace gives away a few bits, and those of many encodings would add up to a short text.
_ENCODINGS_REMEMBERED_FROM = 24


class Text(NamedTuple):
    """A text to erase. `within` limits it to files with these prefixes. `plain` is never saved."""

    traces: list[Trace]
    within: list[str]
    plain: str = ""

    @classmethod
    def of(cls, text: str, within: tuple[str, ...] = ()) -> Text:
        forms = spellings(text)
        if len(text) >= _ENCODINGS_REMEMBERED_FROM and not within:
            forms |= encodings(text)
        return cls([Trace.of(form) for form in forms], [*within], text)

    def all_traces(self) -> list[Trace]:
        is_short = 0 < len(self.plain) < _ENCODINGS_REMEMBERED_FROM and not self.within
        return self.traces + [Trace.of(form) for form in is_short * [*encodings(self.plain)]]


class Doomed(NamedTuple):
    """A file to delete, with its history up to `until` and the files that match `copies`.

    `names` are all the names that it has had in its folder. If `spared` is set, the file is in the
    trash: `spared` lists the trash entries that stay, and a live file of the same name is left
    alone.
    """

    folder: str
    names: list[str]
    copies: list[str]
    until: float
    spared: list[str] | None = None

    def is_copy(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.copies)


@dataclass
class Order:
    """One erasure. `subject` identifies it to a later run, as in `finding 3f2a`.

    `facts` are forgotten first. `logs` are other agents' sessions, by `Origin.name_of`.
    """

    subject: str
    texts: list[Text] = field(default_factory=list)
    files: list[Doomed] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    with_sources: bool = False
    is_done: bool = False
    time: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: os.urandom(4).hex())

    def as_record(self) -> Erasure:
        texts = [
            {"traces": [*map(list, text.traces)], "within": text.within} for text in self.texts
        ]
        return vars(self) | {"texts": texts, "files": [file._asdict() for file in self.files]}

    @classmethod
    def from_record(cls, record: Erasure) -> Order:
        texts = [Text([Trace(*row) for row in t["traces"]], t["within"]) for t in record["texts"]]
        fields = {name: value for name, value in record.items() if name != "sealed"}
        return replace(cls(**fields), texts=texts, files=[Doomed(**f) for f in record["files"]])


class Orders:
    """Several orders combined, so that one pass over the files serves them all."""

    def __init__(self, orders: list[Order]) -> None:
        self.orders = orders
        self._texts = [text for order in orders for text in order.texts]
        self.has_texts = bool(self._texts)
        self._scrubbers: dict[tuple[int, ...], Scrubber] = {}
        self.files = [file for order in orders for file in order.files]
        self.logs = {name for order in orders for name in order.logs}
        self.sessions = {name for order in orders for name in order.sessions}

    def scrubber(self, name: str = "") -> Scrubber | None:
        """Return the scrubber for a file of the data folder, or with no name for any other file."""
        wanted = tuple(
            number
            for number, text in enumerate(self._texts)
            if not text.within or name.lower().startswith(tuple(text.within))
        )
        if wanted and wanted not in self._scrubbers:
            texts = [self._texts[number] for number in wanted]
            traces = (trace for text in texts for trace in text.all_traces())
            self._scrubbers[wanted] = Scrubber(traces, (text.plain for text in texts))
        return self._scrubbers.get(wanted)

    def doomed_in(self, folder: str) -> list[Doomed]:
        return [file for file in self.files if file.folder == folder]
