"""The files under `.internal/` that record a folder's format version and its migrations."""

import os
from typing import Any

from mindpane_store.errors import ReadOnlyError, StoreError, explained
from mindpane_store.files.folder import Folder
from mindpane_store.text.parsing.json_parse import loads

FORMAT, APPLIED = "format.json", "migrations.json"


def applied_steps(folder: Folder) -> list[dict[str, Any]]:
    """List the applied migrations, oldest first, as `name`, `applied_at` and `backup`."""
    path = folder.internal / APPLIED
    steps = loads(folder.read(path) or b"[]", path)
    if not isinstance(steps, list) or not all(isinstance(s, dict) and "name" in s for s in steps):
        raise StoreError("is not a list of applied steps", "Restore it from a backup.", path)
    return steps


def set_aside_broken_format(folder: Folder) -> None:
    """Move an unreadable format marker away, since it blocks every write."""
    marker = folder.internal / FORMAT
    try:
        folder.format_version()
    except ReadOnlyError:
        raise
    except StoreError:
        folder.guard(marker)
        with explained("move", marker):
            os.replace(marker, marker.with_name(f"broken-{FORMAT}"))
