"""Qwen Code: `projects/<slug>/chats/<id>.jsonl`, a tree of records with Gemini's parts."""

import os
import re
from collections.abc import Iterator

from mindpane_store.agents.formats.dialogue import (
    Dialogue,
    attachment,
    call,
    dig,
    objects,
    uncached,
)
from mindpane_store.agents.formats.tree import last_branch
from mindpane_store.agents.gemini.sessions import REFERENCED_FILES
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge, charges_in
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.titles import attached_goal

_INJECTED = ("qwen:user-prompt-submit-context", "task-notification")
_TYPED = None, "mid_turn_user_message"
_USAGE = "promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount"


class QwenSource(LogSource):
    other_folders = ("$QWEN_RUNTIME_DIR",)
    marker = "projects"
    layout = "projects/*/chats/archive", "projects/*/subagents/*"
    parse_charges = staticmethod(lambda log: charges_in(log, _charge))

    def members(self, directory: str, names: list[str]) -> list[str]:
        is_home = os.path.isdir(f"{directory}/projects")
        is_chats = directory == str(self.folder) or re.search(r"/(chats|subagents)\b", directory)
        return names if is_chats and not is_home else []

    def facts(self, directory: str, names: list[str]) -> Facts:
        return {name: {"archived": True} for name in names if directory.endswith("/chats/archive")}

    def parse(self, log: Log) -> Iterator[Message]:
        lines = last_branch(log, "uuid", "parentUuid")
        return Dialogue(log, _INJECTED).follow(lines, _take)


def _take(record: Record, dialogue: Dialogue) -> None:
    transcript, kind = dialogue.transcript, record.get("type")
    parts, time = objects(dig(record, "message", "parts")), record.get("timestamp")
    if kind == "user" or kind == "assistant":
        transcript.project = text_of(record.get("cwd")) or transcript.project
        transcript.branch = text_of(record.get("gitBranch")) or transcript.branch
        if record.get("isSidechain"):
            transcript.parent = text_of(record.get("sessionId"))
    if kind == "user":
        blocks = [_block(part) for part in parts]
        text = "\n".join(block for block in blocks if isinstance(block, str))
        typed = (
            dig(record, "systemPayload", "displayText")
            or text.partition(REFERENCED_FILES)[0].rstrip()
        )
        if record.get("subtype") in _TYPED:
            transcript.title = transcript.title or attached_goal(text)
            dialogue.say(kind, [typed, *objects(blocks)], time)
    elif kind == "assistant":
        blocks = [_block(part) for part in parts if not part.get("thought")]
        usage = uncached(read_usage(record.get("usageMetadata"), _USAGE))
        dialogue.say(kind, blocks, time, record.get("model"), usage)
    elif kind == "tool_result":
        failed = dig(record, "toolCallResult", "status") in ("error", "cancelled")
        for part in filter(None, (object_of(part.get("functionResponse")) for part in parts)):
            said = object_of(part.get("response"))
            output = said.get("output") or said.get("error") or said
            dialogue.answer(part.get("id"), output, failed or "error" in said)
    elif record.get("subtype") == "custom_title":
        transcript.title = text_of(dig(record, "systemPayload", "customTitle"))
    elif record.get("subtype") == "chat_compression":
        dialogue.compacted()
    else:
        dialogue.skip(kind, ("system",))


def _block(part: Record) -> Record | str:
    if used := object_of(part.get("functionCall")):
        inner = object_of(used.get("args"))
        if used.get("name") == "tool_call" and inner.get("name"):  # It wraps an MCP server's tool.
            return call(used.get("id"), inner["name"], inner.get("arguments"))
        return call(used.get("id"), used.get("name"), used.get("args"))
    if data := object_of(part.get("inlineData") or part.get("fileData")):
        return attachment(data.get("mimeType"), data.get("displayName"))
    return text_of(part.get("text"))


def _charge(record: Record) -> Charge | None:
    kind, usage = record.get("type"), uncached(read_usage(record.get("usageMetadata"), _USAGE))
    if kind == "user" and record.get("subtype") not in _TYPED:
        return None
    return Charge.of(kind, record.get("uuid"), record.get("timestamp"), record.get("model"), usage)
