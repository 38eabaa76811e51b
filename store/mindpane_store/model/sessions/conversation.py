"""Put messages together from a log in which a reply or a tool's result comes in later lines."""

from collections.abc import Sequence
from typing import Any

from mindpane_store.files.jsonl import Line
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message, ToolCall

_LONGEST_WAIT = 100  # In messages. Some calls never get a result.


class Conversation:
    """Collects messages, keeping in `held` the last ones, to which later lines may still add."""

    def __init__(self, log: Log | None) -> None:
        self._log, self._given = log, 0
        self._unanswered: dict[str, ToolCall] = {}
        self.held: list[Message] = []
        self.is_compacted = False  # Set it at a compaction, and the next message gets the mark.

    def add(self, line: Line | None, message: Message, state: Any = None) -> Sequence[Message]:
        """Hold the message that begins at this line, and return those that are complete.

        Give no line if a later read could not start there, because it would lack earlier lines.
        """
        if self.is_compacted:
            message.after_compaction, self.is_compacted, line = True, False, None
        if self._unanswered:
            if len(self.held) < _LONGEST_WAIT:
                self.held.append(message)
                return ()
            self._unanswered.clear()
        complete, self.held = self.held, [message]
        self._given += len(complete)
        if self._log and line:
            self._log.mark(line, self._given, state)
        return complete

    def call(self, call_id: str, call: ToolCall) -> None:
        """Add a call to the last message."""
        self.held[-1].tool_calls += (call,)
        if call_id:
            self._unanswered[call_id] = call

    def answer(self, call_id: str, result: str, failed: bool = False) -> ToolCall:
        """Give a call its result, and return it. An unknown call gets a stand-in."""
        call = self._unanswered.pop(call_id, None) or ToolCall("")
        call.result, call.failed = result, failed
        return call
