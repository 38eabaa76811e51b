"""A task of Cline or Roo Code in an editor: the messages as they were sent to the model."""

import re

from mindpane_store.agents.formats.dialogue import (
    Dialogue,
    blocks_of,
    call,
    charge,
    dig,
    objects,
    uncached,
)
from mindpane_store.errors import BrokenFileError
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import content_text, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.text.parsing.dates import seconds_or_none
from mindpane_store.text.parsing.json_parse import loads

CONVERSATION = "api_conversation_history.json"
TOTALS = "tokensIn", "tokensOut", "cacheReads", "cacheWrites"

_USAGE = "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"
_TYPED = re.compile(r"(?s)<(task|feedback|answer|user_message|user_input)\b[^<>]*>\s*(.*?)\s*</\1>")
_INJECTED = (
    *("<environment_details>", "[TASK RESUMPTION]", "[ERROR] You did not use a tool"),
    *("<file_content", "<explicit_instructions", "# task_progress", "# TODO LIST"),
)
_REPLIES = "<answer>", "<user_message>", "The user "
# A model with no tool calling of its own writes its call as XML, and gets the result as text.
_CALL = re.compile(r"(?ms)^<([a-z]+_[a-z_]+)>\s*(<.*)</\1>\s*\Z")
_ARGUMENT = re.compile(r"(?s)<(\w+)>\n?(.*?)\n?</\1>")
_RESULT = re.compile(r"(?s)\[[a-z]+_[a-z_]+\b.*?\] Result:\s*")
_THINKING = re.compile(r"(?s)<thinking>.*?</thinking>\s*")
# The tools through which the agent replies to the user, and the argument with the text.
_SPOKEN = {
    "attempt_completion": "result",
    "ask_followup_question": "question",
    "plan_mode_respond": "response",
}


def read_task(log: Log, total: Usage | None) -> list[Message]:
    transcript, records = log.transcript, loads(log.data(), log.path, exact=False)
    transcript.id = log.path.parent.name
    transcript.created_at = seconds_or_none(transcript.id)  # Cline's ids are times.
    if not isinstance(records, list):
        raise BrokenFileError("expected a list, as in [...]", log.path)
    messages = Dialogue(transcript).whole(records, take_message)
    return messages if any(message.usage for message in messages) else charge(messages, total)


def take_message(record: Record, dialogue: Dialogue) -> None:
    role, content, time = record.get("role"), record.get("content"), record.get("ts")
    blocks = blocks_of(content)
    if role not in ("user", "assistant"):
        dialogue.skip(record.get("type"), ("reasoning",))
    elif record.get("isSummary") or record.get("isTruncationMarker"):
        dialogue.compacted()
    elif role == "user":
        dialogue.say(role, _prompt(blocks, dialogue), time)
    else:
        model = dig(record, "modelInfo", "id") or dig(record, "modelInfo", "modelId")
        usage = uncached(read_usage(record.get("metrics"), _USAGE))
        dialogue.say(role, [part for block in blocks for part in _reply(block)], time, model, usage)


def _prompt(blocks: list[Record], dialogue: Dialogue) -> list[object]:
    said: list[object] = []
    output: list[str] | None = None
    for block in blocks:
        text = text_of(block.get("text")) or content_text(block.get("content"))
        if heading := _RESULT.match(text):
            text = text[heading.end() :]
        is_text = block.get("type") == "text"
        if is_text and heading and output is None:
            output = []
        # A file that a tool read may have the tags of the user's words too.
        is_users = (is_text and output is None) or text.startswith(_REPLIES)
        typed = [match[2] for match in _TYPED.finditer(text)] if is_users else []
        if steps := [s for s in objects(block.get("content")) if "success" in s]:
            outputs = [content_text(s.get("result")) or text_of(s.get("error")) for s in steps]
            dialogue.answer(block.get("tool_use_id"), outputs, not all(s["success"] for s in steps))
        elif not is_text:
            said += (block, *typed)
        elif typed or text.lstrip().startswith(_INJECTED):
            said += typed
        elif output is None:
            said.append(text)
        else:
            output.append(text)
    if output is not None:
        failed = "".join(output).startswith("The tool execution failed")
        dialogue.answer("", output, failed)
    return said


def _reply(block: Record) -> list[object]:
    text = ""
    if block.get("type") == "text":
        text = _THINKING.sub("", text_of(block.get("text")))
        if not (written := _CALL.search(text)):
            return [text]
        text = text[: written.start()].rstrip()
        block = call("", written[1], dict(_ARGUMENT.findall(written[2])))
    words = text_of(dig(block, "input", _SPOKEN.get(text_of(block.get("name")), "")))
    return [text, words or block]
