"""How often each skill, subagent, command and MCP tool was used, by the sessions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mindpane_store.activity.catalog.table import Row, Table
from mindpane_store.model.sessions.actions import Action
from mindpane_store.model.sessions.arguments import strings
from mindpane_store.model.sessions.message import Message, ToolCall
from mindpane_store.text.unicode import well_formed

# How a use was made. What the user typed may be a skill or a command.
LOADED, TYPED, DELEGATED, CALLED = "loaded", "typed", "delegated", "called"
_SKILL_TOOLS = "skill", "activate_skill", "load_skill", "use_skill", "slashcommand"
_SUBAGENT_KEYS = "subagent_type", "agent_type", "agent_name", "agent"
_SKILL_FILE = re.compile(r"(?<![\w.-])([\w.-]++)/SKILL\.md")
_TYPED = re.compile(r"\A/(?:skill:)?([\w:.-]+)(?![^\s])|(?<!\S)\$([a-z][\w:-]+)")
_PASTED = re.compile(r'<skill name="([^"\n]+)"')
_LONGEST_NAME, _LONGEST_PROMPT = 200, 4000


class Use(NamedTuple):
    """The number of recent uses, and the time of the last of all."""

    recent: int = 0
    last: float | None = None

    def plus(self, other: "Use") -> "Use":
        return Use(self.recent + other.recent, max(self.last or 0, other.last or 0) or None)


class Uses(Table):
    name = "extension_uses"
    schema = (
        """CREATE TABLE extension_uses (key INTEGER, place INTEGER, how TEXT, name TEXT,
            time REAL, PRIMARY KEY (key, place, how, name)) WITHOUT ROWID""",
    )

    def rows(self, place: int, messages: list[Message]) -> Iterator[Row]:
        for number, message in enumerate(messages, place):
            found = [use for call in message.tool_calls for use in _uses_in(call)]
            if message.role == "user":
                start = message.content[:_LONGEST_PROMPT]
                found += ((TYPED, "".join(names)) for names in _TYPED.findall(start))
                found += ((LOADED, name) for name in _PASTED.findall(start))
            for how, name in found:
                time = message.timestamp and message.timestamp.timestamp()
                yield number, how, well_formed(name[:_LONGEST_NAME]), time


def _uses_in(call: ToolCall) -> Iterator[tuple[str, str]]:
    action = Action(call)
    if call.name.lower() in _SKILL_TOOLS:
        for name in strings(action.given, ("skill", "name", "command"))[:1]:
            yield LOADED, name.lstrip("/").partition(" ")[0]
    elif action.kind == "agent":
        yield from ((DELEGATED, name) for name in strings(action.given, _SUBAGENT_KEYS))
    elif not action.kind:  # An agent that defers MCP tools may call them through one of its own.
        inner = strings(action.given, ("name",)) if call.name == "tool_call" else []
        yield CALLED, next(iter(inner), call.name)
    elif action.kind in ("read", "command") and "/SKILL.md" in call.arguments:
        yield from ((LOADED, name) for name in _SKILL_FILE.findall(call.arguments))
