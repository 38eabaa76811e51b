"""What a turn reports as it goes."""

from dataclasses import dataclass

from mindpane_agent.models.request import Thought
from mindpane_store import ToolCall


@dataclass(frozen=True)
class Asked:
    """The user's message is on disk."""


@dataclass(frozen=True)
class Text:
    piece: str


@dataclass(frozen=True)
class Calling:
    call: ToolCall


@dataclass(frozen=True)
class Saved:
    """The text and the call since the last `Saved` are now a message on disk."""


@dataclass(frozen=True)
class Remembered:
    """The message went to the standing instructions, and no model was called."""


TurnEvent = Asked | Text | Thought | Calling | Saved | Remembered
