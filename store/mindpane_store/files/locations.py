"""Where the data, the project, the cache and the machine's own state are."""

import os
from pathlib import Path

from mindpane_store import system
from mindpane_store.errors import InvalidValueError, explained
from mindpane_store.files import project_roots

PROJECT_STATE = project_roots.PROJECT_STATE
INTERNAL = ".internal"

StrPath = str | os.PathLike[str]


def absolute(path: StrPath) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def find_data_dir(given: StrPath | None) -> Path:
    named = given or os.environ.get("MINDPANE_DATA_DIR") or os.environ.get("POLYCLAW_DATA_DIR")
    folder = system.all_as_stored(absolute(named or "~/.mindpane"))
    if os.path.isfile(folder):
        raise InvalidValueError("the data folder is a file", "Name a folder instead.", folder)
    return folder


def find_project_dir(given: StrPath | None) -> Path:
    if given := given or os.environ.get("MINDPANE_PROJECT"):
        if os.path.isfile(absolute(given)):
            raise InvalidValueError("the project is a file", "Name a folder.", absolute(given))
        return system.all_as_stored(absolute(given))
    with explained("read the current folder", Path()):
        here = Path.cwd()
    return project_roots.ProjectRoots().root_of(here)


def user_cache_dir() -> Path:
    return system.user_folder("cache", "~/.cache") / "mindpane"


def user_state_dir() -> Path:
    """Return the folder for trust and approvals, which no clone or sync of the data supplies."""
    return system.user_folder("state", "~/.local/state") / "mindpane"
