"""Make saved messages, whoever wrote them, into ones that any model accepts."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from mindpane_agent.models.request import (
    clip_to_tokens,
    estimate_tokens,
    message_tokens,
    reasoning_tokens,
)
from mindpane_store import Message, ToolCall
from mindpane_store.model.sessions.actions import Action
from mindpane_store.model.sessions.message import MENTION
from mindpane_store.text.parsing.json_parse import json_or
from mindpane_store.text.quoting import labelled, one_line, quoted

NO_RESULT = "[No result was recorded. The call was interrupted, and has not been repeated.]"
_CLIPPED = "\n[The rest is left out.]"
# Each call is saved as it ends. This is the `provider_data` of a reply's second and later calls.
SAME_REPLY = {"same_reply": True}


def whole_replies(messages: Sequence[Message]) -> dict[int, Message]:
    """Join each reply's parts, keyed by last position, because a signature covers all its calls."""
    joined: dict[int, Message] = {}
    for position, message in enumerate(messages):
        if message.provider_data == SAME_REPLY and joined and joined[position - 1].tool_calls:
            start = joined.pop(position - 1)
            message = replace(start, tool_calls=(*start.tool_calls, *message.tool_calls))
        joined[position] = message
    return joined


def last_summary(messages: Sequence[Message]) -> int | None:
    """Return the index of the latest summary, which replaces all messages before it."""
    return next((n for n in reversed(range(len(messages))) if messages[n].is_summary), None)


def mentions_in(message: Message) -> list[ToolCall]:
    return [call for call in message.tool_calls if call.name == MENTION and message.role == "user"]


def with_mentions_clipped(message: Message, tokens: int) -> tuple[Message, list[str]]:
    """Clip a message's mentions to fair shares of `tokens`. Also return the names of those cut."""
    calls, cut = dict(enumerate(mentions_in(message))), []
    for done, place in enumerate(sorted(calls, key=lambda n: len(calls[n].result))):
        call, share = calls[place], tokens // (len(calls) - done)
        if estimate_tokens(call.result) > share:
            calls[place] = replace(call, result=clip_to_tokens(call.result, share) + _CLIPPED)
            cut.append(Action(call).subject or " ".join(Action(call).paths))
        tokens -= min(share, estimate_tokens(call.result))
    return replace(message, tool_calls=tuple(calls.values())) if cut else message, cut


def for_model(message: Message) -> Message | None:
    """Convert a message so that every tool call has a result, or return None if it is empty."""
    if message.role == "assistant" or message.channel == "proactive":
        calls = tuple(map(_call_for_model, message.tool_calls))
        if not (message.content.strip() or calls):
            return None
        return Message(
            "assistant", message.content, tool_calls=calls, provider_data=message.provider_data
        )
    if not message.content.strip():
        return None
    label = {"user": "", "tool": "[tool result] "}.get(message.role, f"[{one_line(message.role)}] ")
    # The user's own words go first, since a long message loses its end.
    said = labelled(label, message.content) if label else message.content
    texts = [said, *map(_mention_for_model, mentions_in(message))]
    images = tuple(it for it in message.attachments if it.data)
    return Message("user", "\n\n".join(texts), attachments=images)


def _mention_for_model(call: ToolCall) -> str:
    about = ", ".join(Action(call).details.splitlines())
    text = quoted(call.result.rstrip())
    return f"[Attached, for reference. {about}]\n{text}\n[End of the attachment]"


def _call_for_model(call: ToolCall) -> ToolCall:
    is_object = isinstance(json_or(call.arguments), dict)
    wrapped = json.dumps({"input": call.arguments}) if call.arguments else "{}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "tool"
    return ToolCall(
        name=name,
        arguments=call.arguments if is_object else wrapped,
        result=call.result if call.result.strip() else NO_RESULT,
    )


def clipped(message: Message, tokens: int) -> Message:
    """Return the message if it fits in about `tokens`, or else a clipped copy."""
    if message_tokens(message) <= tokens:
        return message
    share = tokens // (1 + len(message.tool_calls))

    def clip(text: str) -> str:
        return text if estimate_tokens(text) <= share else clip_to_tokens(text, share) + _CLIPPED

    def clip_call(call: ToolCall) -> ToolCall:
        return _call_for_model(
            ToolCall(name=call.name, arguments=clip(call.arguments), result=clip(call.result))
        )

    calls = tuple(map(clip_call, message.tool_calls))
    kept = message.provider_data if reasoning_tokens(message) <= tokens else None
    return replace(message, content=clip(message.content), tool_calls=calls, provider_data=kept)
