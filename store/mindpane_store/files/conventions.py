"""How a data folder is kept: in mindpane's way, or in that of a program that also uses it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mindpane_store.files.locations import absolute


class Conventions(NamedTuple):
    """The defaults are those of a folder that only mindpane uses."""

    owner: str = ""  # The title of the other program, which runs the schedule itself.
    uses_utc: bool = False  # For cron lines, and for times that name no zone.
    plain_messages: bool = False  # A message has no place for usage, a model or attachments.
    deletes_sessions: bool = False

    def preferred(self, names: Sequence[str]) -> Sequence[str]:
        """Order a file's or key's names, given with ours first, so that the owner's leads."""
        return names[::-1] if self.owner else names


def conventions_of(folder: Path) -> Conventions:
    """Recognise a Polyclaw folder by its path or by its files."""
    known = filter(None, ("~/.polyclaw", os.environ.get("POLYCLAW_DATA_DIR")))
    is_polyclaw = os.path.realpath(folder) in (os.path.realpath(absolute(name)) for name in known)
    marks = folder / "agent_profile.json", folder / "interactions.json"
    if is_polyclaw or any(map(os.path.exists, marks)):
        return Conventions("Polyclaw", uses_utc=True, plain_messages=True, deletes_sessions=True)
    return Conventions()
