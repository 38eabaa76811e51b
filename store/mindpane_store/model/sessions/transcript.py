"""What a session's messages say of it as a whole: its title, its length and its times."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from mindpane_store.model.sessions import titles
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript

TITLE_LENGTH = 60
COMMAND_CHANNEL = "command"  # Marks a message such as /clear, which never becomes a title.
_BATCH = 64


def _first_time(messages: Iterable[Message]) -> float | None:
    return next((m.timestamp.timestamp() for m in messages if m.timestamp), None)


@dataclass
class Tally:
    """Counts messages as they stream past, and can go on from an earlier read's count."""

    count: int = 0
    prompt: str = ""
    first: float | None = None
    last: float | None = None

    @classmethod
    def of(cls, messages: Iterable[Message]) -> Tally:
        tally = cls()
        for _ in tally.batches(messages):
            pass
        return tally

    def batches(self, messages: Iterable[Message]) -> Iterator[list[Message]]:
        """Count the messages, and yield them in batches, which is quicker than one by one."""
        remaining = iter(messages)
        while batch := list(islice(remaining, _BATCH)):
            self.count += len(batch)
            self.first = self.first or _first_time(batch)
            self.last = _first_time(reversed(batch)) or self.last
            for message in batch:
                if titles.is_settled(self.prompt):
                    break
                self.prompt = self._better_title(message) or self.prompt
            yield batch

    def _better_title(self, message: Message) -> str:
        is_prompt = message.role == "user" and message.channel != COMMAND_CHANNEL
        if is_prompt and not self.prompt:
            return titles.title_from(message.content, TITLE_LENGTH)
        return titles.goal_read(self.prompt, message)

    def title(self, transcript: Transcript) -> str:
        fallback = os.path.basename(transcript.path) if transcript.problems else transcript.id
        return (
            transcript.title.strip()
            or titles.with_branch(self.prompt, transcript.branch)
            or fallback
        )

    def time_span(self, transcript: Transcript) -> tuple[float, float]:
        """Return when the session began and last changed, falling back on its file's time."""
        created = transcript.created_at or self.first
        updated = max(transcript.updated_at or 0, self.last or 0) or created or 0
        if not updated:
            with suppress(OSError):
                updated = os.stat(transcript.path).st_mtime
        return created or updated, updated
