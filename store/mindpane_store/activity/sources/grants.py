"""Which sources the user has added and shared, for each data folder.

That is trust, so it lives in the user's state folder: a synced or restored data folder must not
be able to make mindpane read a folder, or show one to a model.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mindpane_store.agents.registry import is_kind, require_sessions
from mindpane_store.errors import StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.model.agent import Agent
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.text.keys import section
from mindpane_store.text.parsing.json_parse import loads
from mindpane_store.text.parsing.shapes import an_object


class Source(NamedTuple):
    """One folder of a kind. All of a kind's folders are shared and kept alike."""

    kind: str
    path: Path
    shared: bool = False
    keep_copies: bool = False
    all_projects: bool = False

    @property
    def agent(self) -> Agent:
        return require_sessions(self.kind)

    @property
    def reader(self) -> type[SessionSource]:
        return self.agent.source_type

    @property
    def can_keep_copies(self) -> bool:
        return getattr(self.reader, "keeps_copies", True)

    @property
    def days_until_deleted(self) -> float | None:
        return self.agent.days_until_deleted(self.path)

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"path": str(self.path)}


class Grants:
    def __init__(self, state: Folder, data_dir: Path) -> None:
        self._state, self._key = state, os.path.realpath(data_dir)
        self.path = state.root / "sources.json"

    def read(self) -> list[Source]:
        return [
            Source(kind, Path(path), f.get("shared") is True, _keeps(kind, f), _is_wide(f))
            for kind, f in sorted(self._granted().items())
            if is_kind(kind)
            for path in _paths(f)
        ]

    def all_projects(self) -> set[str]:
        """Return the kinds that are shared from every project. Our own may be one."""
        return {kind for kind, fields in self._granted().items() if _is_wide(fields)}

    def _granted(self) -> dict[str, dict[str, Any]]:
        """Read the grants for this data folder. A broken file is reported, and grants nothing."""
        raw = None
        with self._state.warn_on_failure():
            raw = loads((self._state.read(self.path) or b"").strip() or b"{}", self.path)
        granted = raw.get(self._key) if isinstance(raw, dict) else None
        pairs = granted.items() if isinstance(granted, dict) else ()
        return {kind: fields for kind, fields in pairs if isinstance(fields, dict)}

    def set_folders(self, kind: str, folders: list[Path], **fields: Any) -> None:
        first, *more = map(str, folders)
        self.write(kind, {"path": first, "morePaths": more, **fields})

    def write(self, kind: str, fields: dict[str, Any] | None) -> None:
        """Change these fields of a source. None removes it."""
        from mindpane_store.files.json_file import JsonFile  # A search needs no JSON editor.

        def change(raw: dict[str, Any]) -> None:
            if not isinstance(raw.get(self._key), dict):
                raw[self._key] = {}
            if fields is None:
                raw[self._key].pop(kind, None)
            else:
                section(raw[self._key], kind).update(fields)

        JsonFile(self._state, self.path, an_object).edit(change)


def _keeps(kind: str, fields: dict[str, Any]) -> bool:
    """Return the user's choice. If there is none, an agent that deletes its logs is kept."""
    if "keepCopies" in fields:
        return fields["keepCopies"] is True
    with suppress(StoreError):  # A package that does not load is reported when it is read.
        reader = require_sessions(kind).source_type
        return bool(reader.deletes_after_days and getattr(reader, "keeps_copies", False))
    return False


def _is_wide(fields: dict[str, Any]) -> bool:
    return fields.get("shared") is True and fields.get("allProjects") is True


def _paths(fields: dict[str, Any]) -> list[str]:
    more = fields.get("morePaths")
    named = [fields.get("path"), *(more if isinstance(more, list) else ())]
    return list(dict.fromkeys(path for path in named if isinstance(path, str)))
