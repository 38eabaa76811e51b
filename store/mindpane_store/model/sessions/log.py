"""Read one session file as a stream, from its start or from a cursor. Damage is never raised."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast
from zlib import crc32

import orjson

from mindpane_store.errors import BrokenFileError, InvalidValueError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.jsonl import Decode, Line, lines_in, read_lines
from mindpane_store.files.names import checked_name
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

_MOST_PROBLEMS = 20
_FITS_IN_MEMORY = 8 * MEBIBYTE
# A smaller log is read again in less time than its cursor takes to keep.
_WORTH_A_CURSOR = 64 * 1024
_CHECKED_BYTES = MEBIBYTE
_DETAILS = (
    *("id", "title", "model", "project", "agent", "status", "parent"),
    *("created_at", "updated_at", "branch"),
)


class _Mark(NamedTuple):
    """A line at which reading can start, and what had been counted before it."""

    offset: int | None = 0
    number: int = 1
    position: int = 0
    unknown_records: int = 0
    state: Any = None


class _Cursor(NamedTuple):
    mark: list[Any]
    inode: int
    size: int
    changed: int
    checksum: int
    details: list[Any]
    problems: list[tuple[int, str]]


_shared: ContextVar[dict[object, Any] | None] = ContextVar("shared_lines", default=None)
_Result = TypeVar("_Result")


@contextmanager
def sharing_lines() -> Iterator[None]:
    """Parse a file's lines only once for all the logs that are opened on it during the block."""
    _shared.set({})
    try:
        yield
    finally:
        _shared.set(None)


class Log:
    """One read of a session file. `name` is the file's original name, if it is in the trash."""

    _mark: tuple[Line, int, int, Any] | None
    _lines: list[Line] | None

    def __init__(
        self, path: str, cursor: Any = None, name: str = "", decode: Decode = orjson.loads
    ) -> None:
        self._decode = decode
        self.path, name = Path(path), name or os.path.basename(path)
        self.is_compressed = name.endswith(compressed.ENDING)
        self._stem, _, ending = name.removesuffix(compressed.ENDING).rpartition(".")
        self.has_lines = ending.lower() == "jsonl"
        self._signature = disk.signature(path) or (0, 0, 0, 0)
        self.transcript = Transcript(self._stem, path)
        self._begin(self._fitting(_Cursor(*cursor)) if cursor else None)

    @property
    def is_large(self) -> bool:
        return self._signature[2] - (self._start.offset or 0) > _FITS_IN_MEMORY

    @property
    def is_resumed(self) -> bool:
        return bool(self._start.offset)

    @property
    def state(self) -> Any:
        """The state that the parser gave to `mark`, if this read continues from there."""
        return self._start.state

    def read(self, parse: Callable[[Log], Iterable[Message]], facts: dict[str, Any]) -> Transcript:
        messages = self._messages(parse, facts)
        # Only then has the parser decided whether it can go on from the cursor.
        self.transcript.messages = chain(list(islice(messages, 1)), messages)
        return self.transcript

    def restart(self) -> None:
        """Give up the cursor, because the new lines change what came before it."""
        self._begin(None)

    def mark(self, line: Line, position: int, state: Any = None) -> None:
        """Note that a later read may start at this line, which begins message `position`."""
        self._mark = line, position, self.transcript.unknown_records, state

    def leave_out_one(self) -> None:
        """Drop one message from the count that `mark` was given."""
        self._left_out += 1

    def data(self) -> bytes:
        read = compressed.read_bytes if self.is_compressed else disk.read_bytes
        return read(self.path) or b""

    def lines(self) -> Iterable[Line]:
        """Return the parsed lines. A large file is read again on each call, to save memory."""
        if self.is_compressed or self.is_large:
            return self._stream()
        if self._lines is None:
            self._lines, problems = self._once(self._parsed, self._start.offset)
            self._problems |= problems
            self.transcript.problems[:] = self._problems
        return self._lines

    def report(self, problem: StoreError) -> None:
        if len(self._problems) < _MOST_PROBLEMS:
            self._problems[str(problem)] = getattr(problem, "line", 0)
            self.transcript.problems[:] = self._problems

    def _once(self, work: Callable[[], _Result], *given: object) -> _Result:
        """Call `work`, unless another log of this file has done so within `sharing_lines`."""
        if (shared := _shared.get()) is None:
            return work()
        if (key := (self.path, self._signature, *given)) not in shared:
            shared[key] = work()
        return cast("_Result", shared[key])

    def _parsed(self) -> tuple[list[Line], dict[str, int]]:
        return list(self._stream()), dict(self._problems)

    def _begin(self, cursor: _Cursor | None) -> None:
        self._start = _Mark(*cursor.mark) if cursor else _Mark()
        self._mark = None
        self._left_out = 0
        self._lines = None
        self._problems = {text: line for line, text in cursor.problems} if cursor else {}
        blank = vars(Transcript(self._stem, self.transcript.path))
        vars(self.transcript).update(
            blank | dict(zip(_DETAILS, cursor.details, strict=True)) if cursor else blank,
            start=self._start.position,
            unknown_records=self._start.unknown_records,
            problems=list(self._problems),
        )

    def _messages(
        self, parse: Callable[[Log], Iterable[Message]], facts: dict[str, Any]
    ) -> Iterator[Message]:
        transcript = self.transcript
        try:
            if "problems" in facts:
                self.restart()
            else:
                yield from parse(self)
                transcript.cursor = self._cursor()
        except StoreError as problem:
            self.report(problem)
        except RecursionError:
            self.report(BrokenFileError("values are nested too deeply", self.path))
        try:
            checked_name(transcript.id, "a session id")
        except InvalidValueError:
            transcript.id = self._stem
        vars(transcript).update(facts)

    def _stream(self) -> Iterator[Line]:
        lines = (
            self._unpacked()
            if self.is_compressed
            else read_lines(self.path, self.report, *self._start[:2], self._decode)
        )
        first = list(islice(lines, 1))
        if not first and not self._problems:
            self.report(BrokenFileError("the file is empty", self.path))
        return chain(first, lines)

    def _unpacked(self) -> Iterator[Line]:
        with compressed.opened(self.path, self.report) as stream:
            yield from lines_in(stream, self.path, self.report)

    def _cursor(self) -> _Cursor | None:
        _, changed, size, inode = self._signature
        if not self._mark or not self._mark[0][0] or size < _WORTH_A_CURSOR:
            return None
        (offset, number, _), position, unknown_records, state = self._mark
        if (position := position - self._left_out) < 0:
            return None
        mark = [offset, number, self._start.position + position, unknown_records, state]
        details = [getattr(self.transcript, name) for name in _DETAILS]
        problems = [(line, text) for text, line in self._problems.items() if line < number]
        checksum = self._once(lambda: self._checksum(size))
        return _Cursor(mark, inode, size, changed, checksum, details, problems)

    def _fitting(self, cursor: _Cursor) -> _Cursor | None:
        """Return the cursor if the file is the same one and has at most grown, or else None."""
        _, changed, size, inode = self._signature
        with suppress(StoreError):
            has_only_grown = size > cursor.size or (size, changed) == (cursor.size, cursor.changed)
            if inode == cursor.inode and has_only_grown:
                return cursor if self._checksum(cursor.size) == cursor.checksum else None
        return None

    def _checksum(self, size: int) -> int:
        """Checksum the last bytes before `size`, which an earlier insertion would shift."""
        with disk.opened(self.path) as file:
            start = max(0, size - _CHECKED_BYTES)
            return crc32(os.pread(file.fileno(), size - start, start)) if file else 0
