"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, a log of edits that must be replayed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.answers import users_words
from mindpane_store.agents.formats.dialogue import dig
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.agents.gemini.replay import Replay, entries_in, only_add
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, document, inside
from mindpane_store.model.sessions.message import Attachment, Message, ToolCall, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.titles import attached_goal
from mindpane_store.text.parsing.dates import moment_or_none
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.unicode import as_text

_ROLES = {"user": "user", "gemini": "assistant"}
_INJECTED = ("<session_context>", "<hook_context>")
REFERENCED_FILES = "--- Content from referenced files ---"
_NOTICES = ("info", "warning", "error")
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


class GeminiSource(LogSource):
    marker = "tmp"
    deletes_after_days = 30
    endings = (".json", ".jsonl")
    side_files = ("projects.json", ".project_root")
    parse_charges = staticmethod(lambda log: _charges(log))

    def directories(self) -> Iterator[str]:
        base = inside(self.folder, ".gemini", "tmp")
        yield from (inside(self.folder, ".gemini"), base)
        for name in sorted(self.names_in(base)):
            if os.path.isdir(f"{base}/{name}"):
                yield from (f"{base}/{name}", f"{base}/{name}/chats")
                yield from self.children(f"{base}/{name}/chats")  # A session's subagents.

    def members(self, directory: str, names: list[str]) -> list[str]:
        root = inside(self.folder, ".gemini")
        # A folder with neither of these holds logs that were copied from elsewhere.
        is_home = any(os.path.exists(f"{root}/{name}") for name in ("tmp", "settings.json"))
        is_chats = "chats" in directory.rsplit("/", 2)[1:]
        if not is_chats and (is_home or directory != inside(root, "chats")):
            return []
        present = set(names)
        return [name for name in names if f"{name}l" not in present and name != "projects.json"]

    def facts(self, directory: str, names: list[str]) -> Facts:
        index = Path(inside(self.folder, ".gemini"), "projects.json")
        folder = Path(directory).parent
        folder = folder.parent if folder.name == "chats" else folder
        named = _projects(index, disk.signature(index)).get(folder.name)
        facts = {"project": named or _marked_project(folder)}
        return dict.fromkeys(names, facts)

    def parse(self, log: Log) -> Iterator[Message]:
        """Yield the messages in two passes, so that the log's text is never all in memory.

        The cursor's state is the ids of the earlier messages, which later lines may still change.
        """
        whole = None if log.has_lines else [(None, 1, document(log))]
        if log.is_resumed and not only_add(log.lines(), set(log.state)):
            log.restart()
        if log.path.parent.parent.name == "chats":
            log.transcript.parent = log.path.parent.name
        replay = Replay(whole or log.lines(), log.transcript)
        order = {place: (n, key) for n, (key, place) in enumerate(replay.latest.items())}
        ready: dict[int, tuple[Record, bool]] = {}
        following = given = 0
        for number, line in enumerate(whole or log.lines()):
            if number == replay.last_opening:
                before = [key for key in replay.latest if isinstance(key, str)][:-1]
                log.mark(line, given, [*(log.state or ()), *before])
            for within, entry in enumerate(entries_in(line[2])[0]):
                if found := order.pop((number, within), None):
                    ready[found[0]] = entry, found[1] in replay.after_compaction
            while following in ready:
                entry, is_after_compaction = ready.pop(following)
                if message := _message(entry, log.transcript):
                    message.after_compaction = is_after_compaction
                    typed = filter(None, map(users_words, message.tool_calls))
                    said = [Message("user", words, message.timestamp) for words in typed]
                    given += 1 + len(said)
                    yield from (message, *said)
                following += 1


@lru_cache(maxsize=2)
def _projects(index: Path, signature: object) -> dict[str, str]:
    """Map the name of each folder in `tmp/` to its project. Older names are hashes of the path."""
    raw = object_of(side_file(str(index)))
    named = object_of(raw.get("projects", raw))
    hashed = {sha256(path.encode()).hexdigest(): path for path in named}
    return hashed | {text_of(name): path for path, name in named.items()}


def _marked_project(folder: Path) -> str:
    with suppress(StoreError):
        return decode_text(disk.read_bytes(folder / ".project_root") or b"").strip()
    return ""


def _message(entry: Record, transcript: Transcript) -> Message | None:
    kind, model = text_of(entry.get("type") or entry.get("role")), text_of(entry.get("model"))
    if kind not in _ROLES:
        transcript.unknown_records += kind not in _NOTICES
        return None
    transcript.model = model or transcript.model
    content = entry.get("content", entry.get("parts"))
    parts = content if type(content) is list else [content]
    texts = (content_text([part]) for part in parts)
    text = "\n".join(t for t in texts if t and not t.lstrip().startswith(_INJECTED))
    if kind == "user" and REFERENCED_FILES in text:
        transcript.title = transcript.title or attached_goal(text)
        text = text.partition(REFERENCED_FILES)[0].rstrip()
    raw = entry.get("toolCalls")
    calls = tuple(_call(c) for c in raw if isinstance(c, dict)) if type(raw) is list else ()
    inline = filter(None, (object_of(object_of(part).get("inlineData")) for part in parts))
    attachments = tuple(Attachment(text_of(data.get("mimeType"))) for data in inline)
    usage = _usage(entry)
    if not (text or calls or attachments or usage):
        return None
    moment = moment_or_none(entry.get("timestamp") or entry.get("ts"))
    return Message(_ROLES[kind], text, moment, "", calls, "", model, attachments, usage)


def _usage(entry: Record) -> Usage | None:
    """Return a reply's usage, counting thinking as output."""
    if usage := read_usage(entry.get("tokens"), ("input", "output", "cached")):
        usage.input_tokens -= usage.cache_read_tokens
        usage += read_usage(entry["tokens"], ("", "thoughts"))
    return usage


def _charges(log: Log) -> Iterator[Charge]:
    """Yield every message's usage, including messages that a rewind or a compression removed."""
    place = 0
    for line in log.lines() if log.has_lines else [(None, 1, document(log))]:
        log.mark(line, place)
        for entry in entries_in(line[2])[0]:
            role = "user" if entry.get("type") == "user" and _message(entry, log.transcript) else ""
            place += 1
            name, time = entry.get("id"), entry.get("timestamp")
            yield Charge.of(role, name, time, entry.get("model"), _usage(entry))


def _call(call: Record) -> ToolCall:
    result: Any = call.get("result")
    with suppress(LookupError, TypeError):
        result = result[0]["functionResponse"]["response"]
        result = result["output"]
    name, failed = text_of(call.get("name")), call.get("status") in ("error", "cancelled")
    return ToolCall(name, as_text(call.get("args")), as_text(result), failed)


def days_kept(folder: Path, usual: float) -> float | None:
    """Return how long Gemini CLI keeps a session, by its settings."""
    settings = side_file(f"{inside(folder, '.gemini')}/settings.json")
    retention = dig(settings, "general", "sessionRetention")
    if dig(retention, "enabled") is False:
        return None
    age = re.fullmatch(r"([1-9]\d{0,8})([hdwm])", str(dig(retention, "maxAge")))
    return int(age[1]) * _DAYS[age[2]] if age else usual
