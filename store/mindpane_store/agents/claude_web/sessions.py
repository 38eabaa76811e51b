"""The export of claude.ai. Where messages name their parents, edits have left branches behind."""

from typing import Any

import orjson

from mindpane_store.agents.formats.dialogue import Dialogue, attachment, objects
from mindpane_store.agents.formats.exports import ExportSource
from mindpane_store.agents.formats.tree import left_behind
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import content_text, text_of
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none

_ROLES = {"human": "user", "assistant": "assistant"}
_ROOT = "00000000-0000-4000-8000-000000000000"


class ClaudeWebSource(ExportSource):
    signature = "chat_messages"

    @staticmethod
    def has_content(chat: Record) -> bool:
        said = objects(chat["chat_messages"])
        texts = (content_text([m.get("text"), *objects(m.get("content"))]) for m in said)
        files = (file for m in said for file in objects(m.get("attachments")))
        return any(map(str.strip, texts)) or any(file.get("extracted_content") for file in files)

    def messages(self, part: bytes, transcript: Transcript) -> list[Message]:
        chat = orjson.loads(part)
        transcript.title, transcript.model = text_of(chat.get("name")), text_of(chat.get("model"))
        transcript.created_at = seconds_or_none(chat.get("created_at"))
        transcript.updated_at = seconds_or_none(chat.get("updated_at"))
        said = [{"uuid": _ROOT}, *objects(chat["chat_messages"])]
        left = left_behind(((None, 0, m) for m in said), "uuid", "parent_message_uuid") | {0}
        return Dialogue(transcript).whole([m for n, m in enumerate(said) if n not in left], _take)


def _take(message: Record, dialogue: Dialogue) -> None:
    if not (role := _ROLES.get(text_of(message.get("sender")))):
        return dialogue.skip(None)
    files = objects(message.get("files")) + objects(message.get("attachments"))
    types = {text_of(file.get("file_name")): file.get("file_type") for file in files}
    blocks: list[Any] = []
    for block in objects(message.get("content")):
        # A result is in the same message as its call, and follows it.
        if block.get("type") == "tool_result" and blocks:
            blocks[-1]["result"] = block.get("content"), block.get("is_error")
        elif block.get("type") != "token_budget":
            blocks.append(block)
    attached = (attachment(media_type, name) for name, media_type in types.items())
    has_blocks = any(block.get("text") or block.get("type") != "text" for block in blocks)
    content = [*(blocks if has_blocks else [message.get("text")]), *attached]
    return dialogue.say(role, content, message.get("created_at"))
