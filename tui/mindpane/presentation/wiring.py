"""Wording for changes to other agents' configs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from mindpane.presentation.formatting import short_path
from mindpane_store.files.change import Change

SHARING = (
    "A source that you share can be read, with secrets masked, by every agent that you connect, "
    "by API clients and by mindpane's own chat, each within the project that it works in."
)


def described(diffs: Mapping[Path, str], notes: Iterable[str]) -> str:
    changes = (f"{short_path(path)}\n{diff}" for path, diff in diffs.items())
    return "\n".join([*changes, *(f"Note: {note.removesuffix('.')}." for note in notes)])


def sentences(notes: Iterable[str]) -> str:
    """Join notes into running text, with a space after each."""
    return "".join(f"Note: {note.removesuffix('.')}. " for note in notes)


def how_to_undo(change: Change, command: str) -> str:
    """Say how a change that is not yet applied can be taken back, or why it cannot."""
    if change.removes_erased_text():
        return "It held a text that you erased, so this cannot be undone."
    return f"{command} takes it back."
