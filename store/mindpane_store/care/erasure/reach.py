"""The folders and files that an erasure has to look at, other than the sources."""

import os
from pathlib import Path
from typing import NamedTuple

from mindpane_store.care.erasure.order import Order, Orders
from mindpane_store.care.erasure.subjects import key_of
from mindpane_store.care.leaks.places import Holder, SecretPlaces, Unread
from mindpane_store.files.folder import Folder
from mindpane_store.files.locations import PROJECT_STATE
from mindpane_store.files.workspace import Workspace


class Reach(NamedTuple):
    """Where an erasure looks: our `folders`, by `key_of`, and other agents' files."""

    folders: dict[str, Folder]
    instructions: list[Path]
    agent_files: dict[Path, Holder]
    unread: Unread


def reach_of(workspace: Workspace, places: SecretPlaces, orders: list[Order]) -> Reach:
    """Find the places to look: one project for a session or file, and all of them for a text."""
    is_everywhere = Orders(orders).scrubber() is not None
    projects = [workspace.project_dir, *(Path(f.folder) for order in orders for f in order.files)]
    folders = {key_of(workspace, workspace.data_folder): workspace.data_folder}
    for project in projects + (places.projects() if is_everywhere else []):
        if project.is_absolute() and os.path.isdir(project / PROJECT_STATE):
            folder = workspace.in_project(str(project)).project_folder
            folders.setdefault(key_of(workspace, folder), folder)
    unread = Unread()
    is_theirs = is_everywhere or Orders(orders).logs
    agent_files = places.agent_files(places.projects(), unread) if is_theirs else {}
    if not is_everywhere:
        return Reach(folders, [], agent_files, unread)
    ours = tuple(f"{os.path.realpath(folder.root)}/" for folder in folders.values())
    files = dict.fromkeys(file.target for file in places.instructions())
    instructions = [Path(path) for path in files if not path.startswith(ours)]
    theirs = {p: holder for p, holder in agent_files.items() if not str(p).startswith(ours)}
    return Reach(folders | {"": workspace.state_folder}, instructions, theirs, unread)
