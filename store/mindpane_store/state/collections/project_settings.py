"""`project-settings.json`: each project's name, icon, colours and default agent."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import AliasChoices, Field

from mindpane_store.files.folder import Folder
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.entry import Entry
from mindpane_store.state.collections.rows import Shape
from mindpane_store.text.parsing.records import Record


class Colors(Record):
    color: str = Field("", validation_alias=AliasChoices("color", "colour"))
    bg: str = Field("", validation_alias=AliasChoices("bg", "background"))


class ProjectEntry(Entry):
    nested = Entry.nested | {
        "settings": ("name", "description", "icon", "theme", "agents", "tools", "defaultAgent")
    }

    local_path: str = ""
    name: str = ""
    description: str = ""
    icon: str = ""
    theme: Colors = Field(default_factory=Colors)
    agents: Any = None
    tools: Any = None
    default_agent: str = ""


class OpenProject(NamedTuple):
    """The open project's settings. An unset one is "". Colours are as typed, and may be invalid."""

    name: str = ""
    icon: str = ""
    color: str = ""
    background: str = ""
    default_agent: str = ""


class ProjectSettings(Collection[ProjectEntry]):
    def __init__(self, folder: Folder, project_dir: Path) -> None:
        super().__init__(folder, "project-settings", ProjectEntry, Shape("projectId"))
        self._project_dir = project_dir

    def current(self) -> OpenProject:
        """Return this project's settings, found by `localPath` or else by its folder's name."""
        entries = []
        with self._folder.warn_on_failure():
            entries = self.all()
        folder = self._project_dir.name.casefold()
        matches = [e for e in entries if self._is_here(e.local_path) or self._is_here(e.key)]
        matches += [e for e in entries if e.key.casefold() == folder]
        if not matches:
            return OpenProject()
        found = matches[0]
        colors = found.theme.color, found.theme.bg
        return OpenProject(found.name, found.icon, *colors, found.default_agent)

    def _is_here(self, path: str) -> bool:
        if "\0" in path or not os.path.isabs(path := os.path.expanduser(path.strip())):
            return False
        return os.path.realpath(path) == os.path.realpath(self._project_dir)
