"""ChatGPT's export, in which each conversation is a tree of messages."""

import re

import orjson

from mindpane_store.agents.formats.dialogue import Dialogue, attachment, call, dig, objects
from mindpane_store.agents.formats.exports import ExportSource
from mindpane_store.agents.formats.sqlite import json_in
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, text_of
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.keys import texts_of
from mindpane_store.text.parsing.dates import seconds_or_none

_SPOKEN = "text", "multimodal_text", "code"
_SILENT = "thoughts", "reasoning_recap", "user_editable_context", "model_editable_context"
# The page draws a widget in place of a marker, which is a kind and its fields.
_MARKER = re.compile("\ue200([^\ue200\ue201]*)\ue201")
_CONTROL = re.compile("[\ue200-\ue206]")
_REFERENCE = re.compile(r"turn\d+[a-z]+\d+\S*|L\d+(-L\d+)?")


class ChatGptSource(ExportSource):
    signature = "mapping"

    @staticmethod
    def has_content(chat: Record) -> bool:
        said = (dig(node, "message") for node in object_of(chat["mapping"]).values())
        spoken = (m for m in said if dig(m, "author", "role") in ("user", "assistant"))
        return any(_text(message).strip() for message in spoken)

    def messages(self, part: bytes, transcript: Transcript) -> list[Message]:
        chat = orjson.loads(part)
        transcript.title = text_of(chat.get("title"))
        transcript.model = text_of(chat.get("default_model_slug"))
        transcript.created_at = seconds_or_none(chat.get("create_time"))
        transcript.updated_at = seconds_or_none(chat.get("update_time"))
        nodes, branch = object_of(chat["mapping"]), []
        leaf = text_of(chat.get("current_node"))
        node = nodes.pop(leaf if leaf in nodes else next(reversed(nodes), ""), None)
        while node:
            branch.append(dig(node, "message"))
            node = nodes.pop(text_of(dig(node, "parent")), None)
        return Dialogue(transcript).whole(branch[::-1], _take)


def _text(message: Record) -> str:
    content = object_of(message.get("content"))
    parts = content.get("parts")
    parts = parts if type(parts) is list else [content.get("text") or content.get("result")]
    return "\n".join(filter(None, (text_of(part) or text_of(dig(part, "text")) for part in parts)))


def _words_of_marker(marker: re.Match[str]) -> str:
    """Return the words that a marker shows. A citation has none: it only points at a source."""
    kind, *fields = marker[1].split("\ue202")
    if kind.endswith("cite") or kind == "image_group":
        return ""
    words: list[str] = []
    for field in fields:
        value = json_in(field) if field.startswith(("[", "{")) else None
        if kind.endswith("entity") and type(value) is list:  # Its type, its name and a hint.
            return "".join(map(text_of, value[1:2]))
        words += texts_of(field if value is None else value)
    return " ".join(word for word in words if not _REFERENCE.fullmatch(word))


def _take(message: Record, dialogue: Dialogue) -> None:
    role, content = dig(message, "author", "role"), object_of(message.get("content"))
    about, parts = object_of(message.get("metadata")), content.get("parts")
    text = _text(message)
    if role != "user":
        text = _CONTROL.sub("", _MARKER.sub(_words_of_marker, text))
    if role == "tool":
        return dialogue.answer("", text)
    if role == "system" or about.get("is_visually_hidden_from_conversation"):
        return None
    if content.get("content_type") not in _SPOKEN or role not in ("user", "assistant"):
        return dialogue.skip(content.get("content_type"), _SILENT)
    named = [
        attachment(a.get("mime_type"), a.get("name")) for a in objects(about.get("attachments"))
    ]
    images = [
        attachment("image") for p in objects(parts) if "image" in text_of(p.get("content_type"))
    ]
    tool = message.get("recipient") or "all"
    blocks = [text, *(named or images)] if tool == "all" else [call("", tool, text)]
    return dialogue.say(role, blocks, message.get("create_time"), about.get("model_slug"))
