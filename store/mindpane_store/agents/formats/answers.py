"""Find the user's answers in the result of a tool through which an agent asks questions."""

import re

from mindpane_store.agents.formats.denials import mark_denial
from mindpane_store.errors import StoreError
from mindpane_store.model.sessions.fields import content_text, object_of
from mindpane_store.model.sessions.message import ToolCall
from mindpane_store.text.parsing.json_parse import loads

_ASKING = re.compile(r"(?i)ask_?user(_?question)?|question|request_user_input|clarify")
_QUOTED = re.compile(r'(?s)"="(.*?)"(?=, "|\. You can now| user notes| selected preview|\.?\Z)')
_LABELLED = re.compile(r"(?s)User (?:responded|selected): (.+)")
_LISTED = re.compile(r"(?m)^(?:\*\*.+?\*\*:|\[answer\]) (.+)")


def users_words(call: ToolCall) -> str:
    """Mark a call that was denied, and return what the user typed in refusing or answering it."""
    return mark_denial(call) or answers_to(call)


def answers_to(call: ToolCall) -> str:
    """Return what the user answered, one answer on each line, or nothing for any other tool."""
    if call.failed or not _ASKING.fullmatch(call.name):
        return ""
    if not call.result.startswith("{"):
        found = (pattern.findall(call.result) for pattern in (_LABELLED, _QUOTED, _LISTED))
        return "\n".join(next(filter(None, found), ()))
    try:
        result = object_of(loads(call.result.encode()))
    except StoreError:
        return ""
    answers = [*object_of(result.get("answers")).values(), result.get("user_response")]
    return "\n".join(content_text(object_of(a).get("answers", a)) for a in answers if a)
