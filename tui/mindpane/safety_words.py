"""How versions, sizes and undo are worded, on the command line and in the app alike."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mindpane_store.files.journal import Version
    from mindpane_store.history.undo import Undone


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def size_text(size: int | None) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size and size >= scale:
            return f"{size / scale:.1f} {unit}"
    return "-" if size is None else f"{size} B"


def described(version: Version) -> str:
    return version.note or ("deleted" if version.size is None else "")


def undone_text(undone: Undone, file: str) -> str:
    what = f"“{undone.note}”" if undone.note else "the change"
    return f"Took back {what} in {file} ({undone.author}, {local_time(undone.time)})."
