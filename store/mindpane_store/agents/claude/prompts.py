"""Tell what the user typed from what Claude Code put beside it."""

import re
from collections.abc import Iterable

from mindpane_store.agents.formats.answers import answers_to
from mindpane_store.agents.formats.dialogue import dig
from mindpane_store.agents.formats.injected import tagged, without_blocks
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.message import ToolCall
from mindpane_store.model.sessions.transcript import COMMAND_CHANNEL

_INJECTED = (
    *("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("bash-stdout", "bash-stderr", "task-notification", "user-prompt-submit-hook"),
    *("bash-exit-code", "teammate-message", "terminal", "browser", "browser_instruction"),
    "agent-notification",
)
_NOTICES = "[Request interrupted by user", "Operation stopped by hook:", "Stop hook feedback:"
_CLARIFY = "The user wants to clarify these questions."


def typed(texts: Iterable[str]) -> tuple[str, str]:
    """Return the words that the user typed in a message's blocks, and their channel."""
    said, channel = [], ""
    for text in texts:
        if "<" in text:
            text, channel = _untagged(without_blocks(text, _INJECTED))
        if text and not text.startswith(_NOTICES):
            said.append(text)
    return "\n\n".join(said), channel


def queued_prompt(record: Record) -> object:
    """Return the content that the user typed while a tool ran, if this attachment holds any."""
    queued = object_of(record.get("attachment"))
    is_prompt = queued.get("type") == "queued_command" and not queued.get("isMeta")
    return is_prompt and queued.get("commandMode") in (None, "prompt") and queued.get("prompt")


def prompt_in(record: Record) -> list[str] | None:
    """Return the texts of a prompt, or None for a tool's result or a record of the program's."""
    queued = "attachment" in record and queued_prompt(record)
    content = queued or object_of(record.get("message")).get("content")
    if record.get("isMeta"):
        return None
    if not isinstance(content, list):
        return [content] if isinstance(content, str) else None
    blocks = [*map(object_of, content)]
    is_result = any("tool_use_id" in block for block in blocks)
    return None if is_result else [text_of(block.get("text")) for block in blocks]


def answers_in(call: ToolCall, details: object) -> list[str]:
    """Return the user's answers, if this is the result of the agent's questions."""
    if "questions" in object_of(details) and (answers := object_of(dig(details, "answers"))):
        notes = object_of(dig(details, "annotations")).values()
        return [*map(text_of, [*answers.values(), *(dig(n, "notes") for n in notes)])]
    return [answers_to(call)]


def typed_with_refusal(words: str) -> list[str]:
    """Return the user's part of a refusal. Claude Code words a refusal of its questions itself."""
    return re.findall(r"(?m)^  Answer: (.+)", words) if words.startswith(_CLARIFY) else [words]


def _untagged(text: str) -> tuple[str, str]:
    if text.startswith("<command-"):
        name, arguments = tagged(text, "command-name"), tagged(text, "command-args")
        # A command for the program alone, such as /clear, has its name first.
        channel = COMMAND_CHANNEL if text.startswith("<command-name>") else ""
        command = f"/{name.lstrip('/')} {arguments}".strip()
        return command if arguments or not channel else "", channel
    if text.startswith("<bash-input>"):
        return f"!{tagged(text, 'bash-input')}", COMMAND_CHANNEL
    if text.startswith("<user-memory-input>"):
        return f"# {tagged(text, 'user-memory-input')}", ""
    return text, ""
