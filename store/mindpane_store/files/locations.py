"""Where the data, the cache and the machine's own state are."""

import os
from pathlib import Path

from mindpane_store import system
from mindpane_store.errors import InvalidValueError

PROJECT_STATE = ".polpo"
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


def user_cache_dir() -> Path:
    return system.user_folder("cache", "~/.cache") / "mindpane"


def user_state_dir() -> Path:
    """Return the folder for trust and approvals, which no clone or sync of the data supplies."""
    return system.user_folder("state", "~/.local/state") / "mindpane"
