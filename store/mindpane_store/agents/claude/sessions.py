"""Claude Code: `projects/<slug>/<id>.jsonl`, whose lines form a tree."""

import os
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from mindpane_store.agents.claude.prompts import typed
from mindpane_store.agents.claude.usage import USAGE, read_charges
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.conversation import Conversation
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, inside
from mindpane_store.model.sessions.message import Attachment, Message, ToolCall
from mindpane_store.text.parsing.dates import moment_or_none
from mindpane_store.text.unicode import as_text

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
# Records in which nobody says anything.
_METADATA = (
    *("system", "attachment", "progress", "queue-operation", "file-history-snapshot", "mode"),
    *("permission-mode", "agent-name", "last-prompt", "pr-link", "tag", "frame-link"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob", "atis-latch"),
    *("tools-used", "cost-state", "started", "result", "relocated", "worktree-state"),
    *("bridge-session", "fork-context-ref", "memory-mode", "repl-mode", "call-started"),
)
_SUBAGENT_PREFIX = "agent-"
_FARTHEST_PARENT = 100_000  # In lines. It bounds the memory that a huge log takes.


class ClaudeSource(LogSource):
    marker = "projects"
    deletes_after_days = 30
    parse_charges = staticmethod(read_charges)

    def directories(self) -> Iterable[str]:
        return (directory for directory, _ in self._walk())

    def listed(self) -> dict[str, list[str]]:
        """List the logs in each directory, reading a project's folder only once."""
        found = {directory: self._among(directory, names) for directory, names in self._walk()}
        self._directories = dict.fromkeys(found)
        return found

    def members(self, directory: str, names: list[str]) -> list[str]:
        return [name for name in names if name not in ("history.jsonl", "journal.jsonl")]

    def _walk(self) -> Iterator[tuple[str, list[str]]]:
        base = inside(self.folder, ".claude", "projects")
        yield base, (names := self.names_in(base))
        for child in sorted(f"{base}/{name}" for name in names if not name.endswith(".jsonl")):
            yield child, (within := self.names_in(child))
            for name in [name for name in within if "." not in name and name != "memory"]:
                if name != "subagents":  # Or else the user has named one project's folder.
                    yield f"{child}/{name}", []
                    name += "/subagents"
                yield from self._runs(f"{child}/{name}", 2)

    def _runs(self, directory: str, depth: int) -> Iterator[tuple[str, list[str]]]:
        yield directory, (names := self.names_in(directory))
        for name in names if depth else ():
            if "." not in name:
                yield from self._runs(f"{directory}/{name}", depth - 1)

    def parse(self, log: Log) -> Iterator[Message]:
        if log.path.name.startswith(_SUBAGENT_PREFIX):
            return _messages(log, repeat(1), is_run=True)
        if (in_force := _branch_in_force(log.lines(), log.is_resumed)) is None:
            log.restart()
            in_force = _branch_in_force(log.lines(), False)
        return _messages(log, chain(in_force or (), repeat(1)))


def _messages(log: Log, in_force: Iterable[int], *, is_run: bool = False) -> Iterator[Message]:
    transcript, conversation = log.transcript, Conversation(log)
    titles: dict[str, str] = log.state or {}
    reply_id, transcript.parent = None, _parent(log) if is_run else None
    for line, is_in_force in zip(log.lines(), in_force, strict=False):
        record = line[2]
        role, body = record.get("type"), record.get("message")
        if role == "attachment" and (prompt := _queued_prompt(record)):
            role, body = "user", {"content": prompt}
        if (role != "user" and role != "assistant") or type(body) is not dict:
            if type(role) is str and role in _TITLES:
                titles[role] = text_of(record.get(_TITLES[role]) or record.get("title"))
            elif role not in _METADATA:
                transcript.unknown_records += 1
            continue
        transcript.project = transcript.project or text_of(record.get("cwd"))
        transcript.branch = text_of(record.get("gitBranch")) or transcript.branch
        if (record.get("isSidechain") and not is_run) or record.get("isApiErrorMessage"):
            continue
        message, calls = _message(role, record, body, conversation)
        if not (message.content or calls or message.attachments) or record.get("isMeta"):
            continue
        if reply_id and reply_id == body.get("id"):
            last = conversation.held[-1]
            last.content = "\n\n".join(filter(None, (last.content, message.content)))
            last.usage = message.usage or last.usage  # Each line repeats the reply's count.
        elif is_in_force:
            reply_id, transcript.model = body.get("id"), message.model or transcript.model
            yield from conversation.add(line, message, titles)
        else:
            continue
        for call in calls:
            tool = ToolCall(text_of(call.get("name")), as_text(call.get("input")))
            conversation.call(text_of(call.get("id")), tool)
    yield from conversation.held
    transcript.title = next(filter(None, map(titles.get, _TITLES)), "")


def _parent(log: Log) -> str:
    """Return the id of a subagent's parent, from the log's folder or else from its records."""
    above, found, _ = str(log.path).rpartition("/subagents/")
    named = (text_of(record.get("sessionId")) for _, _, record in log.lines())
    return os.path.basename(above) if found else next(filter(None, named), "")


def _message(
    role: str, record: Record, body: Record, conversation: Conversation
) -> tuple[Message, list[Record]]:
    """Return a record's message and its tool calls. Attach any tool results to their calls."""
    message = Message(role, "", moment_or_none(record.get("timestamp")))
    content, texts, calls = body.get("content"), [], []
    if type(content) is str:
        texts.append(content)
    for block in content if type(content) is list else ():
        kind = block.get("type") if type(block) is dict else None
        if kind == "text":
            if (text := block.get("text")) and type(text) is str:
                texts.append(text)
        elif kind == "tool_use" or kind == "server_tool_use":
            calls.append(block)
        elif kind == "image" or kind == "document":
            media_type = text_of(object_of(block.get("source")).get("media_type")) or kind
            message.attachments += (Attachment(media_type, text_of(block.get("title"))),)
        elif kind and "tool_use_id" in block:
            conversation.answer(
                text_of(block["tool_use_id"]),
                content_text(block.get("content")),
                block.get("is_error") is True,
            )
    if role == "assistant":
        message.content = "\n\n".join(texts)
        message.usage = read_usage(body["usage"], USAGE) if "usage" in body else None
        if (model := body.get("model")) and model != "<synthetic>":
            message.model = text_of(model)
    else:
        message.content, message.channel = typed(texts)
        message.role = "system" if record.get("isCompactSummary") else role
    return message, calls


def _queued_prompt(record: Record) -> Any:
    """Return the prompt that the user typed while a tool ran, if this record holds one."""
    queued = object_of(record.get("attachment"))
    is_prompt = queued.get("type") == "queued_command" and not queued.get("isMeta")
    return is_prompt and queued.get("commandMode") in (None, "prompt") and queued.get("prompt")


def _branch_in_force(lines: Iterable[Line], is_resumed: bool) -> bytearray | None:
    """Flag each line that leads to the last message, leaving out branches that were rewound.

    Return None if these are only the log's last lines, and the branch bypasses the first of them.
    """
    parents, queued, orphans = array("i"), [], []
    places: dict[str, int] = {}
    previous = leaf = -1
    for place, (_, _, record) in enumerate(lines):
        parent = record.get("parentUuid") or record.get("logicalParentUuid")
        found = places.get(parent) if type(parent) is str else previous
        if found is None:  # Attach an orphan to the previous message, so that nothing is hidden.
            found = previous
            orphans.append(place)
        parents.append(found)
        if type(own := record.get("uuid")) is str:
            places[own] = place
            if place > _FARTHEST_PARENT and len(places) > 2 * _FARTHEST_PARENT:
                places = dict(islice(places.items(), _FARTHEST_PARENT, None))
        kind = record.get("type")
        if kind == "attachment":
            queued.append(place)
        elif (kind == "user" or kind == "assistant") and not record.get("isSidechain"):
            previous = leaf = place
    in_force = bytearray(len(parents))
    while leaf >= 0:
        in_force[leaf], leaf = 1, parents[leaf]
    if is_resumed and (
        in_force[:1] != b"\1" or any(in_force[n] or n in queued for n in orphans if n)
    ):
        return None
    for place in queued:  # A queued prompt may be the last line, or be no line's parent.
        in_force[place] |= parents[place] < 0 or in_force[parents[place]]
    return in_force
