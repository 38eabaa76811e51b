"""Build messages from content blocks, which most agents spell in nearly the same way."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from mindpane_store.agents.formats.answers import users_words
from mindpane_store.agents.formats.injected import without_blocks
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.conversation import Conversation
from mindpane_store.model.sessions.fields import content_text, object_of, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import CUT, Attachment, Message, ToolCall, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.transcript import COMMAND_CHANNEL
from mindpane_store.text.keys import value_at
from mindpane_store.text.parsing.dates import moment_or_none
from mindpane_store.text.unicode import as_text

_CALLS = "tool_use", "toolCall", "tool_call", "tool-call"
_RESULTS = "tool_result", "tool-result"
_FILES = "image", "image_url", "audio_url", "video_url", "document", "file"
_THOUGHTS = "thinking", "think", "reasoning", "redacted_thinking", "redactedThinking"
_EXIT_CODE = re.compile(r"(?im)^[<\w: ]{0,30}\(?\bexit(?:ed with)?(?: exit)? code:? (\d{1,3})\W*$")

Take = Callable[[Record, "Dialogue"], None]


class Dialogue:
    """Builds a session's messages from its records, each of which a `Take` function interprets.

    `injected` names the tags in which the agent wraps the context that it adds to a prompt.
    """

    def __init__(self, source: Log | Transcript, injected: Collection[str] = ()) -> None:
        log = source if isinstance(source, Log) else None
        self.transcript = source.transcript if isinstance(source, Log) else source
        self._conversation, self._injected = Conversation(log), ("system-reminder", *injected)
        self._complete: list[Message] = []
        self._open: dict[str, ToolCall] = {}
        self._nameless: list[ToolCall] = []  # Calls with no id are answered in their order.
        self._streamed: Message | None = None
        self._words: list[str] = []  # What the user typed into the results in this record.
        if log and log.is_resumed:
            self.transcript.model = log.state

    @property
    def last(self) -> Message | None:
        return self._conversation.held[-1] if self._conversation.held else None

    def follow(self, lines: Iterable[Line], take: Take) -> Iterator[Message]:
        for self._line in lines:
            take(self._line[2], self)
            for words in self._words:
                time = moment_or_none(self._line[2].get("timestamp"))
                said = Message("user", words, time or (self.last.timestamp if self.last else None))
                self._complete += self._conversation.add(None, said)
            self._words.clear()
            yield from self._complete
            self._complete.clear()
        yield from self._conversation.held

    def whole(self, records: object, take: Take) -> list[Message]:
        return list(self.follow(((None, 0, record) for record in objects(records)), take))

    def say(
        self,
        role: object,
        content: object,
        time: object = None,
        model: object = "",
        usage: Usage | None = None,
        *,
        channel: str = "",
        is_cut: bool = False,
    ) -> None:
        """Add a message, unless it is empty. Attach any tool results in it to their calls."""
        status = CUT if is_cut else ""
        message = Message(text_of(role), "", moment_or_none(time), channel, status=status)
        blocks = blocks_of(content)
        if role == "assistant":
            self.transcript.model = message.model = text_of(model) or self.transcript.model
            message.usage = usage if usage != Usage() else None
        calls, unknown = self._fill(message, blocks)
        if message.content or message.attachments or message.usage or calls:
            self._complete += self._conversation.add(self._line, message, self.transcript.model)
            self._nameless = []
        self._add(calls, unknown)

    def stream(self, block: object, time: object) -> None:
        """Append a piece to a reply that is logged as it streams, until `end` is called."""
        if self._streamed and self._streamed is self.last:
            self._add(*self._fill(self._streamed, blocks_of(block), ""))
        else:
            before = self.last
            self.say("assistant", block, time)
            self._streamed = None if self.last is before else self.last

    def end(self, usage: Usage | None) -> None:
        if self._streamed:
            self._streamed.usage, self._streamed = usage, None

    def ran(self, command: object, output: object, exit_code: object, time: object) -> None:
        """Record a shell command that the user ran from the agent's prompt."""
        blocks = [f"!{text_of(command)}", call("!", "bash", {"command": command})]
        self.say("user", blocks, time, channel=COMMAND_CHANNEL)
        self.answer("!", output, exit_code=exit_code)

    def answer(
        self, call_id: object, output: object, failed: object = False, exit_code: object = None
    ) -> None:
        key = text_of(call_id)
        if tool := self._open.pop(key, None) or (self._nameless and self._nameless.pop(0)):
            self._conversation.answer(key, "")
            tool.result = content_text(output)
            if type(exit_code) is not int and '"command"' in tool.arguments:
                stated = _EXIT_CODE.findall(f"{tool.result[:80]}\n{tool.result[-200:]}")
                exit_code = int(stated[-1]) if stated else None
            tool.exit_code = exit_code if type(exit_code) is int else None
            tool.failed = bool(failed or tool.exit_code)
            if words := users_words(tool):
                self._words.append(words)

    def compacted(self) -> None:
        """Note that the agent has replaced its context with a summary."""
        self._conversation.is_compacted = True

    def awaits(self, call_id: object) -> bool:
        return text_of(call_id) in self._open

    def skip(self, kind: object, known: Collection[str] = ()) -> None:
        """Skip a record that holds no message, and count it as unknown unless it is in `known`."""
        self.transcript.unknown_records += text_of(kind) not in known

    def _fill(
        self, message: Message, blocks: list[Record], joint: str = "\n\n"
    ) -> tuple[list[Record], int]:
        texts, calls, unknown = [message.content], [], 0
        for block in blocks:
            if (kind := block.get("type")) == "text":
                text = text_of(block.get("text"))
                is_wrapped = message.role == "user" and "<" in text
                texts.append(without_blocks(text, self._injected) if is_wrapped else text)
            elif kind in _CALLS:
                calls.append(block)
            elif kind in _RESULTS:
                output = _first(block, "content", "output")
                self.answer(block.get("tool_use_id"), output, block.get("is_error"))
            elif kind in _FILES:
                described = object_of(block.get("source")) | block
                media_type = _first(described, "mimeType", "mime", "media_type", "mediaType")
                name = text_of(_first(block, "filename", "name", "path"))
                general = text_of(kind).removesuffix("_url")
                message.attachments += (Attachment(text_of(media_type) or general, name),)
            elif kind not in _THOUGHTS:
                unknown += 1
        message.content = joint.join(text for text in texts if text.strip() or not joint)
        return calls, unknown

    def _add(self, calls: list[Record], unknown: int) -> None:
        self.transcript.unknown_records += unknown
        for block in calls:
            key, arguments = text_of(block.get("id")), _first(block, "input", "arguments", "args")
            self._conversation.call(
                key, tool := ToolCall(text_of(block.get("name")), as_text(arguments))
            )
            if key:
                self._open[key] = tool
            else:
                self._nameless.append(tool)
            if type(result := block.get("result")) is tuple:
                self.answer(key, *result)


def call(call_id: object, name: object, arguments: object, *result: object) -> Record:
    """Build the block of a tool call. `result` holds the arguments for `Dialogue.answer`."""
    block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    return block | {"result": result} if result else block


def attachment(media_type: object, name: object = "") -> Record:
    return {"type": "file", "mime": media_type, "name": name}


def objects(value: object) -> list[Record]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def dig(value: Any, *keys: str) -> Any:
    return value_at(value, keys)


def charge(messages: list[Message], usage: Usage | None) -> list[Message]:
    """Put a session's total usage on its last reply, for an agent that logs only the total."""
    reply = next((message for message in reversed(messages) if message.role == "assistant"), None)
    if reply and usage and usage != Usage():
        reply.usage = usage
    return messages


def uncached(usage: Usage | None) -> Usage | None:
    """Subtract cached tokens from the input count, for an agent that includes them there."""
    if usage and usage.input_tokens >= usage.cache_read_tokens + usage.cache_write_tokens:
        usage.input_tokens -= usage.cache_read_tokens + usage.cache_write_tokens
    return usage


def blocks_of(content: object) -> list[Record]:
    items = content if type(content) is list else [content]
    return objects([{"type": "text", "text": i} if type(i) is str else i for i in items])


def _first(block: Record, *keys: str) -> Any:
    return next((block[key] for key in keys if block.get(key) is not None), None)
