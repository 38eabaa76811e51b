"""Claude Code: `projects/<slug>/<id>.jsonl`, whose lines form a tree."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from mindpane_store.agents.claude.outline import Outline
from mindpane_store.agents.claude.prompts import (
    answers_in,
    prompt_in,
    queued_prompt,
    typed,
    typed_with_refusal,
)
from mindpane_store.agents.claude.usage import USAGE, read_charges
from mindpane_store.agents.formats.denials import mark_denial
from mindpane_store.agents.formats.dialogue import dig
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.files.jsonl import Decode, Record
from mindpane_store.model.sessions.conversation import Conversation
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, inside
from mindpane_store.model.sessions.message import Attachment, Message, ToolCall
from mindpane_store.model.sessions.titles import HAND_OVER_FILE, goal_in
from mindpane_store.text.parsing.dates import moment_or_none
from mindpane_store.text.unicode import as_text

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "agent-name": "agentName"}
# Records in which nobody says anything.
_METADATA = (
    *("system", "attachment", "progress", "queue-operation", "file-history-snapshot", "mode"),
    *("permission-mode", "summary", "last-prompt", "pr-link", "tag", "frame-link"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob", "atis-latch"),
    *("tools-used", "cost-state", "started", "result", "relocated", "worktree-state"),
    *("bridge-session", "fork-context-ref", "memory-mode", "repl-mode", "call-started"),
)
_SUBAGENT_PREFIX = "agent-"
# On a resume, Claude Code itself closes an unanswered turn with this reply, and never shows it.
_NO_MODEL, _FILLER = "<synthetic>", "No response requested."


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

    def decoder(self) -> Decode:
        from mindpane_store.agents.claude.records import decode  # A warm search reads no log.

        return decode

    def parse(self, log: Log) -> Iterator[Message]:
        if log.path.name.startswith(_SUBAGENT_PREFIX):
            return _messages(log, Outline(()), is_run=True)
        outline = Outline(log.lines())
        if log.is_resumed and (
            outline.needs_start or any(leaf in outline.places for leaf in log.state["foreign"])
        ):
            log.restart()
            outline = Outline(log.lines())
        return _messages(log, outline)


def _messages(log: Log, outline: Outline, *, is_run: bool = False) -> Iterator[Message]:
    """Yield the messages. The cursor's state has the titles, and the leaves of other summaries."""
    transcript, conversation = log.transcript, Conversation(log)
    state = log.state or {"foreign": outline.foreign_leaves}
    state["summary"] = outline.summary or state.get("summary", "")
    reply_id, transcript.parent = None, _parent(log) if is_run else None
    for place, line in enumerate(log.lines()):
        record, is_in_force = line[2], outline.in_force[place : place + 1] != b"\0"
        role, body = record.get("type"), record.get("message")
        if prompt := outline.queue.only_here.get(place) or (
            role == "attachment" and queued_prompt(record)
        ):
            role, body = "user", {"content": prompt}
        if (role != "user" and role != "assistant") or type(body) is not dict:
            conversation.is_compacted |= (
                record.get("subtype") == "compact_boundary"
                and is_in_force
                and (is_run or not record.get("isSidechain"))
            )
            transcript.unknown_records += not _take_metadata(record, state)
            continue
        transcript.project = transcript.project or text_of(record.get("cwd"))
        transcript.branch = text_of(record.get("gitBranch")) or transcript.branch
        if (record.get("isSidechain") and not is_run) or record.get("isApiErrorMessage"):
            continue
        message, calls = _message(role, record, body, conversation)
        if not (message.content or calls or message.attachments) or record.get("isMeta"):
            continue
        if message.content == _FILLER and body.get("model") == _NO_MODEL:
            continue
        last = conversation.held[-1] if conversation.held else None
        goes_on = bool(reply_id) and reply_id == body.get("id")
        if last and goes_on and last.role == "assistant":
            last.content = "\n\n".join(filter(None, (last.content, message.content)))
            last.usage = message.usage or last.usage  # Each line repeats the reply's count.
        elif is_in_force:
            conversation.is_compacted |= message.role == "system"
            is_amid_reply = goes_on or (role == "user" and prompt_in(record) is None)
            if goes_on:  # The user spoke between its calls, and its first part has the count.
                message.usage = None
            elif not is_amid_reply:
                reply_id, transcript.model = body.get("id"), message.model or transcript.model
            start = line if outline.can_start_at(place) and not is_amid_reply else None
            yield from conversation.add(start, message, state)
        else:
            continue
        for call in calls:
            tool = ToolCall(text_of(call.get("name")), as_text(call.get("input")))
            conversation.call(text_of(call.get("id")), tool)
    yield from conversation.held
    transcript.title = next(filter(None, map(state.get, (*_TITLES, "summary", "goal"))), "")


def _take_metadata(record: Record, titles: Record) -> bool:
    """Note any title in a record that is no message. Return False if its type is unknown."""
    kind, attached = text_of(record.get("type")), object_of(record.get("attachment"))
    if kind in _TITLES:
        titles[kind] = text_of(record.get(_TITLES[kind]) or record.get("title"))
    elif text_of(attached.get("filename")).endswith(HAND_OVER_FILE):
        titles.setdefault("goal", goal_in(text_of(dig(attached, "content", "file", "content"))))
    return kind in _TITLES or kind in _METADATA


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
            call = conversation.answer(
                text_of(block["tool_use_id"]),
                content_text(block.get("content")),
                block.get("is_error") is True,
            )
            if call.failed:
                texts += typed_with_refusal(mark_denial(call))
            else:
                texts.append("\n".join(filter(None, answers_in(call, record.get("toolUseResult")))))
    if role == "assistant":
        message.content = "\n\n".join(texts)
        message.usage = read_usage(body["usage"], USAGE) if "usage" in body else None
        if (model := body.get("model")) and model != _NO_MODEL:
            message.model = text_of(model)
    else:
        message.content, message.channel = typed(texts)
        message.role = "system" if record.get("isCompactSummary") else role
    return message, calls


def days_kept(folder: Path, usual: float) -> float:
    """Return how long Claude Code keeps a session, by its settings."""
    home = folder.parent if folder.name == "projects" else inside(folder, ".claude")
    days = dig(side_file(f"{home}/settings.json"), "cleanupPeriodDays")
    return max(days, 1) if type(days) in (int, float) else usual
