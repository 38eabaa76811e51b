"""The titles that the user gave to other agents' sessions, and which sessions are hidden."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from mindpane_store.errors import StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.text.parsing.shapes import an_object

if TYPE_CHECKING:
    from mindpane_store.files.json_file import JsonFile


class Labels(NamedTuple):
    """Titles and hidden sessions, by session id. `problem` says why they could not be read."""

    titles: dict[str, str] = {}
    hidden: frozenset[str] = frozenset()
    problem: StoreError | None = None


def _interpret(raw: Any) -> Labels:
    labels = {name: an_object(label) for name, label in an_object(raw).items()}
    titles = {name: str(label["title"]) for name, label in labels.items() if label.get("title")}
    return Labels(titles, frozenset(name for name, label in labels.items() if label.get("hidden")))


class LabelFile:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._path = folder, folder.root / "session-labels.json"

    @cached_property
    def _file(self) -> JsonFile[Labels]:
        from mindpane_store.files.json_file import JsonFile  # A search seldom needs the editor.

        return JsonFile(self._folder, self._path, _interpret)

    def read(self) -> Labels:
        if os.path.exists(self._path):
            try:
                return self._file.read()
            except StoreError as problem:
                self._folder.warn(problem)
                return Labels(problem=problem)
        return Labels()

    def set(self, session_id: str, name: str, value: str | bool) -> None:
        """Set a session's label, or remove it if the value is empty."""

        def change(raw: dict[str, Any]) -> None:
            label = raw.setdefault(session_id, {})
            label[name] = value
            if not value:
                del label[name]
            if not label:
                del raw[session_id]

        self._file.edit(change, f"set {name} of {session_id}")
