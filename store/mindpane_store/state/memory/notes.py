"""Long-term notes in the data folder: daily logs and topics."""

from collections.abc import Callable
from datetime import date, datetime

from mindpane_store.files.folder import Folder
from mindpane_store.files.names import checked_name, existing_spelling, user_files
from mindpane_store.files.text_file import TextFile, with_line


class Notes:
    def __init__(self, folder: Folder, now: Callable[[], datetime]) -> None:
        self._folder, self._now = folder, now

    def daily(self, day: date | str) -> TextFile:
        return self._note("daily", checked_name(str(day), "a day"))

    def topic(self, slug: str) -> TextFile:
        return self._note("topics", checked_name(slug, "a topic"))

    def days(self) -> list[str]:
        """Return the days that have a log, newest first."""
        return self._names("daily")[::-1]

    def topics(self) -> list[str]:
        return self._names("topics")

    def log(self, topic: str, text: str) -> None:
        """Add an entry headed `## HH:MM - topic` to today's log."""
        now = self._now()
        entry = f"## {now:%H:%M} - {' '.join(topic.split())}\n{text}"
        self.daily(now.date()).update(lambda old: with_line(old, f"\n{entry}" if old else entry))

    def _note(self, kind: str, name: str) -> TextFile:
        folder = self._folder.root / "memory" / kind
        return TextFile(self._folder, existing_spelling(folder, f"{name}.md"))

    def _names(self, kind: str) -> list[str]:
        return sorted(
            e.name[:-3] for e in user_files(self._folder.root / "memory" / kind, (".md",))
        )
