"""A JSON file: cached reads that are never stale, and edits that change only their value."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from mindpane_store.errors import BrokenFileError, InvalidValueError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import is_settled
from mindpane_store.files.folder import Folder
from mindpane_store.limits import MAX_NESTING
from mindpane_store.text.parsing.json_document import JsonDocument
from mindpane_store.text.parsing.json_parse import too_deep, well_formed_json
from mindpane_store.text.parsing.shapes import ShapeError, refusing_bad_shape

View = TypeVar("View")
Result = TypeVar("Result")


class _Loaded(NamedTuple, Generic[View]):
    document: JsonDocument | None
    view: View


class JsonFile(Generic[View]):
    """A JSON file. `interpret` checks the parsed value, and makes the view that `read` returns.

    `empty` gives the value of a file that does not exist yet. Views are shared: do not change
    them.
    """

    def __init__(
        self,
        folder: Folder,
        path: Path,
        interpret: Callable[[Any], View],
        empty: Callable[[], Any] = dict,
    ) -> None:
        self.folder, self.path = folder, path
        self._interpret, self._empty = interpret, empty
        self._good: _Loaded[View] | None = None
        self._settled: tuple[disk.Signature, _Loaded[View]] | None = None
        self._text_path = str(path)

    def read(self) -> View:
        """Return the value. For a broken file, warn and return the last good one, if any."""
        try:
            return self.read_strictly()
        except BrokenFileError as problem:
            fallback = self._last_good()
            if fallback is None:
                raise
            self.folder.warn(problem)
            return fallback.view

    def read_strictly(self) -> View:
        current, settled = disk.signature(self._text_path), self._settled
        if settled and settled[0] == current:
            return settled[1].view
        now, good = time.time_ns(), self._good
        cached = good.document.data if good and good.document else None
        unchanged = cached is not None and disk.holds(self.path, cached)
        loaded = self._load(cached if unchanged else self.folder.read(self.path))
        if current:
            self._settled = (current, loaded) if is_settled(current[1], now) else None
        return loaded.view

    def problem(self) -> StoreError | None:
        try:
            self.read_strictly()
        except StoreError as error:
            return error
        return None

    def check(self, data: bytes) -> View:
        """Parse these bytes as if they were this file, or raise `BrokenFileError`."""
        return self._parse(data).view

    def broken_at(self, problem: str, location: Sequence[str | int]) -> BrokenFileError:
        """Build the error for a bad value that was found after reading."""
        document = self._good.document if self._good else None
        line, column = document.position(location) if document else (1, 1)
        return BrokenFileError(problem, self.path, line, column)

    def edit(self, change: Callable[[Any], Result], note: str = "") -> Result:
        """Let `change` alter a private copy of the current value in place, then save it."""
        results: list[Result] = []

        def on_a_copy(value: Any, _: View) -> Any:
            try:
                copy = well_formed_json(value)
            except RecursionError:
                raise too_deep(self.path) from None
            results.append(change(copy))
            try:
                return well_formed_json(copy)
            except RecursionError:
                cause = f"the change would nest values more than {MAX_NESTING} deep"
                raise InvalidValueError(cause, "Use a shorter key or value.", self.path) from None

        self.transform(on_a_copy, note)
        return results[-1]

    def transform(self, change: Callable[[Any, View], Any], note: str = "") -> View:
        """Save `change(value, view)`, which must copy what it alters and share the rest.

        This is `edit` without the cost of copying a large file.
        """
        made: list[_Loaded[View]] = []

        def to_bytes(data: bytes | None) -> bytes | None:
            document, view = current = self._load(data)
            old = document.value if document else self._empty()
            new = change(old, view)
            if new is old or (document is None and new == old):
                made.append(current)
                return data
            with refusing_bad_shape(self.path):
                view = self._interpret(new)
            following = document.holding(new, self.path) if document else JsonDocument.new(new)
            if document and document.loses_comments and following is not document:
                cause = "saved as plain JSON, without its comments and JSON5 spelling"
                self.folder.warn(StoreError(cause, "The old version is in history.", self.path))
            made.append(_Loaded(following, view))
            return following.data

        good = self._good
        likely = good.document.data if good and good.document else None
        self.folder.update(self.path, to_bytes, note=note, likely=likely)
        self._good, self._settled = made[-1], None
        return made[-1].view

    def _load(self, data: bytes | None) -> _Loaded[View]:
        good = self._good
        if good and good.document and good.document.data == data:
            return good
        # An empty file is a new one, unless it is known to have held something.
        if data is None or (not data[:1024].strip() and not data.strip() and not self._last_good()):
            loaded = _Loaded(None, self._interpret(self._empty()))
        else:
            loaded = self._parse(data)
            self.folder.check_encoding(self.path, data)
        self._good = loaded
        return loaded

    def _parse(self, data: bytes) -> _Loaded[View]:
        document = JsonDocument.parse(data, self.path)
        try:
            return _Loaded(document, self._interpret(document.value))
        except ShapeError as error:
            line, column = document.position(error.location)
            raise BrokenFileError(str(error), self.path, line, column) from None

    def _last_good(self) -> _Loaded[View] | None:
        if self._good and self._good.document:
            return self._good
        journal = self.folder.journal(self.path)
        for version in reversed(journal.versions()):
            try:
                self._good = self._parse(journal.content(version.number) or b"")
            except StoreError:
                continue
            return self._good
        return None
