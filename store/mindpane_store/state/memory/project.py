"""The project's `memory.md`, and the memory of each worker agent."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from mindpane_store.errors import InvalidValueError
from mindpane_store.files.folder import Folder
from mindpane_store.files.names import checked_name, existing_spelling, user_files
from mindpane_store.files.text_file import TextFile

TEMPLATE = """\
# Project Memory

## Overview
What this project is, and who it is for.

## Build & Run
- Build:
- Test:
- Dev:

## Architecture
The main parts, and how they fit together.

## Conventions
How code is written and reviewed here.

## Known Issues
What is broken or surprising.
"""


def require_text(text: str) -> str:
    if not text.strip():
        raise InvalidValueError("there is no text to add", "Give a line or more.")
    return text.strip()


class MemoryFile(TextFile):
    def __init__(self, folder: Folder, path: Path, now: Callable[[], datetime]) -> None:
        super().__init__(folder, path)
        self._now = now

    def append(self, text: str) -> None:
        """Add `- YYYY-MM-DD: text`."""
        super().append(f"- {self._now():%Y-%m-%d}: {require_text(text)}")

    def init(self) -> bool:
        """Start the file from the template. Return False, and change nothing, if it has text."""
        with self._folder.lock():
            is_blank = not self.read().strip()
            self.update(lambda old: old if old.strip() else self._template())
        return is_blank

    def _template(self) -> str:
        return f"# {self.path.stem}\n"


class ProjectMemory(MemoryFile):
    def __init__(self, folder: Folder, now: Callable[[], datetime]) -> None:
        super().__init__(folder, existing_spelling(folder.root, "memory.md"), now)

    def agent(self, name: str) -> MemoryFile:
        file = f"{checked_name(name, 'the name of an agent')}.md"
        path = existing_spelling(self._folder.root / "memory", file)
        return MemoryFile(self._folder, path, self._now)

    def agents(self) -> list[str]:
        """Return the names of the agents that have a memory."""
        return sorted(e.name[:-3] for e in user_files(self._folder.root / "memory", (".md",)))

    def _template(self) -> str:
        return TEMPLATE


class StandingInstructions(TextFile):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder, existing_spelling(folder.root, "system-context.md"))

    def append(self, text: str) -> None:
        """Add the text as a line."""
        super().append(require_text(text))
