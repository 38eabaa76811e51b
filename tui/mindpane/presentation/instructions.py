"""How other agents' files are worded, on the command line and in the app alike."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mindpane.presentation.formatting import age, short_path
from mindpane_store.files.authors import APP, COMMAND_LINE

if TYPE_CHECKING:
    from mindpane_store.model.loading.entry import LoadedFile
    from mindpane_store.steering.instructions.credit import Credit

_WEEK, _YEAR = 7 * 86_400, 330 * 86_400


def place(path: Path | str, project: Path | str | None) -> str:
    """Name a file by its path within the project, or else by its short path."""
    is_inside = project and Path(path).is_relative_to(project) and Path(project) != Path.home()
    return os.path.relpath(path, project) if is_inside else short_path(path)


def brief_place(path: Path | str, project: Path | str | None) -> str:
    """Name a file as `place` does, shortening a folder that spells out a project's path."""
    return re.sub(r"(?<=/projects/)-[^/]+(?=/memory/)", "…", place(path, project))


def author(credit: Credit) -> str:
    is_user = credit.evidence == "history" and credit.author in (APP, COMMAND_LINE)
    return "you" if is_user else credit.author or "unknown"


def when(seconds: float | None) -> str:
    """Format a time briefly, as `2h`, `3 Mar` or `Mar 2024`."""
    if seconds is None:
        return ""
    since = time.time() - seconds
    form = "%d %b" if since < _YEAR else "%b %Y"
    return (
        age(seconds) if since < _WEEK else time.strftime(form, time.localtime(seconds)).lstrip("0")
    )


def ago(seconds: float) -> str:
    """Format a time for a sentence, as `2h ago` or `3 Mar`."""
    return re.sub(r"^\d+[a-z]$", r"\g<0> ago", when(seconds))


def why(file: LoadedFile) -> str:
    is_cut = file.cut_at and file.state is file.state.LOADED
    return (
        f"{file.why}; cut off at line {file.cut_at}, by its limit of {file.limit}"
        if is_cut
        else file.why
    )
