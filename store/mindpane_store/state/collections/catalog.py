"""The nine collections, by the names of their files."""

from typing import Any

from mindpane_store.errors import NotFoundError
from mindpane_store.files.workspace import Workspace
from mindpane_store.state.collections.collection import Collection
from mindpane_store.state.collections.designs import Designs
from mindpane_store.state.collections.entry import Entry, HookState, McpState, SkillState
from mindpane_store.state.collections.pins import Pins
from mindpane_store.state.collections.project_settings import ProjectSettings
from mindpane_store.state.collections.rows import UPDATED, Shape
from mindpane_store.text.keys import folded

# Each file's name, and the attribute of a store that serves it.
COLLECTIONS = {
    "settings": "settings",
    "storage": "storage",
    "kv": "kv",
    "pinned": "pins",
    "designs": "designs",
    "project-settings": "project_settings",
    "skill-states": "skill_states",
    "hook-states": "hook_states",
    "mcp-states": "mcp_states",
}

_PLAIN: dict[str, tuple[type[Entry], Shape]] = {
    "storage": (Entry, Shape(uses_metadata=True)),
    "kv": (Entry, Shape(times=())),
    "skill-states": (SkillState, Shape("id", times=(UPDATED,))),
    "hook-states": (HookState, Shape("id", times=())),
    "mcp-states": (McpState, Shape("id", times=())),
}


def open_collection(workspace: Workspace, name: str) -> Any:
    """Open a collection by name.

    The settings are opened elsewhere, as they have their own rules.
    """
    folder = workspace.data_folder
    if name == "project-settings":
        return ProjectSettings(folder, workspace.project_dir)
    if name in _PLAIN:
        return Collection(folder, name, *_PLAIN[name])
    return Pins(folder) if name == "pinned" else Designs(folder)


def attribute_for(name: str) -> str:
    wanted = folded(name).removesuffix(".json")
    for file, attribute in COLLECTIONS.items():
        if wanted in (folded(file), folded(attribute)):
            return attribute
    raise NotFoundError(f"there is no collection {name!r}", f"Use one of {', '.join(COLLECTIONS)}.")
