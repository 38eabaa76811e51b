"""Hand text to the user's own editor."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mindpane_store import StoreError
from mindpane_store.text.parsing.encoding import decode_text

if TYPE_CHECKING:
    from textual.app import App

Result = TypeVar("Result")


def edit_externally(text: str, name: str) -> str:
    """Let the user edit a copy of the text in their own editor, and return the result."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="mindpane-") as folder:
        copy = Path(folder, name)
        copy.write_bytes(text.encode())
        try:
            status = subprocess.run([*shlex.split(editor), str(copy)], check=False).returncode
        except (OSError, ValueError) as error:
            cause = f"cannot run the editor {editor!r}: {getattr(error, 'strerror', error)}"
            raise StoreError(cause, "Set EDITOR to an editor that is installed.") from None
        result = decode_text(copy.read_bytes())
    if status and result == text:
        raise StoreError(f"the editor {editor!r} exited with status {status}", "Nothing changed.")
    return result


def while_suspended(app: App[Any], work: Callable[[], Result]) -> Result:
    """Give the terminal to `work`. Errors are raised later, as one inside would end the app."""
    from textual.app import SuspendNotSupported

    try:
        with app.suspend():
            try:
                return work()
            except BaseException as error:
                failure = error
    except SuspendNotSupported:
        return work()
    raise (
        StoreError("interrupted", "Nothing changed.")
        if isinstance(failure, KeyboardInterrupt)
        else failure
    )
