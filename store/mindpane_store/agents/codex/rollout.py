"""Parse a Codex rollout, skipping the events that repeat its messages' text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mindpane_store.agents.codex.lineage import Find, id_in, with_history
from mindpane_store.agents.formats.answers import users_words
from mindpane_store.agents.formats.injected import tagged, without_blocks
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.conversation import Conversation
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Attachment, Message, ToolCall, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import moment_or_none, seconds_or_none
from mindpane_store.text.unicode import as_text

# Each kind of call, and its tool's name where the record gives none.
_CALLS = {
    "function_call": "",
    "custom_tool_call": "",
    "local_shell_call": "shell",
    "web_search_call": "web_search",
    "tool_search_call": "tool_search",
    "image_generation_call": "image_generation",
}
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
# Records in which neither the user nor the model says anything.
_METADATA = (
    *("world_state", "reasoning", "ghost_snapshot", "compaction"),
    *("compaction_summary", "context_compaction", "agent_message"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "token_usage_record"),
    *("dynamic_tools_updated", "security_risk_score", "realtime_item", "configuration_update"),
    "compaction_trigger",
)
_USAGE = "input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"
_INJECTED = (
    *("environment_context", "user_instructions", "turn_context", "skill", "turn_aborted"),
    *("subagent_notification", "hook_prompt", "user_action", "goal_context"),
    *("codex_internal_context", "recommended_plugins"),
)
_INJECTED_STARTS = (
    *("<environment_context>", "<user_instructions>", "<permissions", "<turn_context>"),
    *("# AGENTS.md instructions", "<external_", "Warning: apply_patch was requested via"),
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged",
)
_IMAGE_LABEL = re.compile(r"</?image(?: name=[^<>]*)?>")
_FROM_AN_EDITOR = "# Context from my IDE setup", "# Files mentioned by the user"
_REQUEST = re.compile(r"(?m)^## My request(?: for Codex)?:")
SUMMARY = "Another language model started to solve this problem"


def read_rollout(log: Log, find: Find) -> Iterator[Message]:
    """Yield a rollout's messages, attaching tool calls to the reply that follows them.

    The cursor's state holds the token count and the model.
    """
    if (undone := _undone(with_history(log, find))) and log.is_resumed:
        log.restart()
        undone = _undone(with_history(log, find))
    transcript, conversation = log.transcript, Conversation(log)
    total, transcript.model = log.state or (None, "")
    is_described = log.is_resumed
    if not is_described:
        transcript.id = id_in(log.path.name)
    for place, line in enumerate(with_history(log, find)):
        kind, item = item_of(line[2])
        if any(place in span for span in undone):
            continue
        if kind == "message" or kind in _CALLS:
            yield from _take(conversation, line, kind, item, transcript.model, total)
        elif kind in _OUTPUTS:
            yield from _answer(conversation, line, item)
        elif kind == "compacted":
            _compact(conversation, text_of(item.get("message")))
        elif kind == "session_meta":  # A fork repeats its parent's after its own.
            (_inherit if is_described else _describe)(transcript, line)
            is_described = True
        elif kind == "turn_context":
            transcript.model = text_of(item.get("model")) or transcript.model
        elif kind == "event_msg":
            total = _event(conversation, item, total)
        elif kind not in _METADATA:
            transcript.unknown_records += 1
    yield from conversation.held


def item_of(record: Record) -> tuple[str, Record]:
    kind, item = record.get("type"), record.get("payload")
    if type(item) is not dict:  # The first releases wrote items with no envelope.
        kind, item = "response_item", record
    if kind == "response_item":
        kind = item.get("type", "message" if "role" in item else None)
    return text_of(kind), item


def _undone(lines: Iterable[Line]) -> list[range]:
    """Return the positions of the lines in turns that the user rolled back."""
    prompts, undone = [], []
    for place, (_, _, record) in enumerate(lines):
        kind, item = item_of(record)
        if kind == "message" and item.get("role") == "user" and said(item).content:
            prompts.append(place)
        elif item.get("type") == "thread_rolled_back" and type(n := item.get("num_turns")) is int:
            kept = max(0, len(prompts) - max(0, n))
            undone.append(range(min(prompts[kept:], default=place), place))
            del prompts[kept:]
    return undone


def _inherit(transcript: Transcript, header: Line) -> None:
    """Date a thread from its first file."""
    if (meta := item_of(header[2])[1]).get("id") == transcript.id:
        begun = transcript.created_at, seconds_or_none(meta.get("timestamp"))
        transcript.created_at = min(filter(None, begun), default=None)


def _describe(transcript: Transcript, header: Line) -> None:
    if (meta := item_of(header[2])[1]).get("history_base"):
        # Of a thread's files, the one that was begun last must count as the newest.
        transcript.updated_at = seconds_or_none(header[2].get("timestamp"))
    transcript.id = text_of(meta.get("id")) or transcript.id
    transcript.project = text_of(meta.get("cwd"))
    transcript.branch = text_of(object_of(meta.get("git")).get("branch"))
    transcript.created_at = seconds_or_none(meta.get("timestamp"))
    if (subagent := object_of(meta.get("source")).get("subagent")) is not None:
        spawn = object_of(object_of(subagent).get("thread_spawn"))
        parent = spawn.get("parent_thread_id") or meta.get("parent_thread_id")
        transcript.parent = text_of(parent or meta.get("forked_from_id"))


def _compact(conversation: Conversation, summary: str) -> None:
    """Mark a compaction, and drop its summary, which Codex has just logged as a reply."""
    conversation.is_compacted = True
    last = conversation.held[-1] if conversation.held else None
    if last and last.role == "assistant" and summary.endswith(f"\n{last.content}"):
        last.content = ""
        if not last.tool_calls:
            conversation.held.pop()


def _answer(conversation: Conversation, line: Line, item: Record) -> Iterator[Message]:
    call = conversation.answer(text_of(item.get("call_id")), _output(item.get("output")))
    if words := users_words(call):
        time = moment_or_none(line[2].get("timestamp"))
        yield from conversation.add(None, Message("user", words, time))


def _take(
    conversation: Conversation, line: Line, kind: str, item: Record, model: str, total: Any
) -> Iterator[Message]:
    message = said(item) if kind == "message" else Message("assistant", "")
    if kind == "message" and not (message.content or message.attachments):
        return
    message.timestamp = moment_or_none(line[2].get("timestamp") or line[2].get("created_at"))
    message.model = model if message.role == "assistant" else ""
    last = conversation.held[-1] if conversation.held and not conversation.is_compacted else None
    if last and last.role == message.role == "assistant" and not last.content:
        last.content, last.timestamp = message.content, message.timestamp
    else:
        yield from conversation.add(line, message, (total, model))
    if kind in _CALLS:
        given = (
            item[key] for key in ("arguments", "input", "action", "revised_prompt") if key in item
        )
        name, server = text_of(item.get("name")) or _CALLS[kind], text_of(item.get("namespace"))
        if server.startswith("mcp__"):
            name = f"{server.removesuffix('__')}__{name}"
        call = ToolCall(name, as_text(next(given, None)))
        conversation.call(text_of(item.get("call_id")), call)


def said(item: Record) -> Message:
    role, content = item.get("role"), item.get("content", item.get("message"))
    blocks = content if type(content) is list else [content]
    texts = [content_text([block]) for block in blocks if role in ("user", "assistant")]
    if role != "user":
        return Message("assistant", "\n".join(filter(None, texts)))
    labels = object_of(item.get("internal_chat_message_metadata_passthrough"))
    kinds = labels.get("content_item_kinds")
    kinds = kinds if type(kinds) is list and len(kinds) == len(texts) else [""] * len(texts)
    text = "\n".join(filter(None, map(typed, texts, map(text_of, kinds))))
    images = (block for block in map(object_of, blocks) if block.get("type") == "input_image")
    types = (re.match(r"data:([\w/+.-]+)", text_of(image.get("image_url"))) for image in images)
    attachments = tuple(Attachment(found[1] if found else "image") for found in types)
    return Message("system" if text.startswith(SUMMARY) else role, text, attachments=attachments)


def typed(text: str, kind: str) -> str:
    """Return the words that the user typed in one block. Newer logs give each block's `kind`."""
    text = without_blocks(text, _INJECTED)
    start = text.lstrip()
    if start.startswith("<user_shell_command>"):
        return f"!{tagged(text, 'command')}"
    is_anothers = kind.partition(".")[0] not in ("user", "unknown", "", "compaction")
    if is_anothers or start.startswith(_INJECTED_STARTS) or _IMAGE_LABEL.fullmatch(start):
        return ""
    return _REQUEST.split(text, 1)[-1].strip() if start.startswith(_FROM_AN_EDITOR) else text


def spent(info: Record, before: Any) -> Usage | None:
    """Work out a request's usage. Codex repeats each count, and counts cached tokens as input."""
    total, usage = info.get("total_token_usage"), read_usage(info.get("last_token_usage"), _USAGE)
    if total and total == before:
        return None
    if not usage and (now := read_usage(total, _USAGE)):
        earlier = read_usage(before, _USAGE) or Usage()
        usage = Usage(*(max(0, count - getattr(earlier, name)) for name, count in now))
    if usage:
        cached = usage.cache_read_tokens + usage.cache_write_tokens
        usage.input_tokens = max(0, usage.input_tokens - cached)
    return usage


def _event(conversation: Conversation, event: Record, total: Any) -> Any:
    """Add to the last reply what it cost or what its script did. Returns the running total."""
    info, reply = object_of(event.get("info")), conversation.held[-1] if conversation.held else None
    if reply and reply.role == "assistant":
        if usage := info and spent(info, total):
            reply.usage = usage + reply.usage
        elif event.get("type") == "item_completed" and (step := _step(reply, event.get("item"))):
            conversation.call("", step)
    return info.get("total_token_usage") or total


def _step(reply: Message, item: Any) -> ToolCall | None:
    """Return the tool call for an event that tells what an `exec` script ran or changed."""
    if not any(call.name == "exec" and not call.result for call in reply.tool_calls):
        return None
    item = object_of(item)
    failed, code = item.get("status") in ("failed", "declined"), item.get("exit_code")
    denied_by = "user" if item.get("status") == "declined" else ""
    if item.get("type") == "CommandExecution":
        given, output = as_text({"command": item.get("command")}), item.get("aggregated_output")
        exit_code = code if type(code) is int else None
        return ToolCall("shell", given, text_of(output), failed, exit_code, denied_by)
    if item.get("type") != "FileChange":
        return None
    patch = ["*** Begin Patch"]
    for path, change in object_of(item.get("changes")).items():
        kind, added = text_of(object_of(change).get("type")), object_of(change).get("content")
        patch.append(f"*** {kind.capitalize()} File: {path}")
        patch += text_of(object_of(change).get("unified_diff")).splitlines()
        patch += (
            f"{'-' if kind == 'delete' else '+'}{line}" for line in text_of(added).splitlines()
        )
    result = text_of(item.get("stdout")) + text_of(item.get("stderr"))
    return ToolCall(
        "apply_patch", "\n".join([*patch, "*** End Patch"]), result, failed, None, denied_by
    )


def _output(output: Any) -> str:
    if isinstance(output, dict):
        output = output.get("text", output.get("content", output))
    return content_text(output)
