"""What a pane can ask of the app. Panes never reach for each other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from textual.message import Message

from mindpane_store.files.kinds import FileEvent

if TYPE_CHECKING:
    from mindpane_agent.events import Event


@dataclass
class OpenSession(Message):
    """Open a session in Chat, at the message with index `at` if one is given.

    A letter must set `to_read`, which keeps the next letters out of the prompt.
    """

    session_id: str
    at: int | None = None
    to_read: bool = False


@dataclass
class RunCommand(Message):
    """Act as if `line` had been typed, as in `/memory memory/topics/x.md` or `/history PATH`."""

    line: str


@dataclass
class SwitchProject(Message):
    folder: str


@dataclass
class FilesChanged(Message):
    """The one signal of change. With no `changes`, anything may have changed."""

    changes: set[FileEvent] = field(default_factory=set)


@dataclass
class Notice(Message):
    """A line above the prompt. One with a `command` stays, and the accept key runs that command.

    A later notice with the same `topic` replaces it, and one with no text removes it. It also goes
    when `holds()`, which runs in a thread whenever files change, returns False.
    """

    text: str
    level: str = "information"  # Or "warning" or "error".
    command: str = ""
    offer: str = ""  # What the command does, in a word or two.
    topic: str = ""
    holds: Callable[[], object] | None = None

    @classmethod
    def of(cls, event: Event) -> Notice:
        command = f"/resume {event.session_id}" if event.session_id else ""
        level = "warning" if event.is_problem else "information"
        return cls(event.text, level, command, "Open", topic=event.session_id)
