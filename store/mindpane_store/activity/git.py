"""Ask git about a repository without running anything that its config names, or fetching."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

_SECONDS = 20
_SETTINGS = "core.fsmonitor=false", "core.quotePath=false", "log.showSignature=false"


def git(folder: Path | str, *arguments: str) -> str:
    """Return what a read-only command prints, or "" if it fails or there is no git."""
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    # A hook that calls us has GIT_DIR set, which would override the folder.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables |= {"GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
    command = ["git", "-C", os.fspath(folder), "--literal-pathspecs", *settings, *arguments]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, env=variables
        )
        return done.stdout.decode(errors="replace")
    return ""
