"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, a log of edits that must be replayed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Line, Record
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import content_text, object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, document, inside
from mindpane_store.model.sessions.message import Attachment, Message, ToolCall, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import moment_or_none, seconds_or_none
from mindpane_store.text.parsing.encoding import decode_text
from mindpane_store.text.unicode import as_text

_ROLES = {"user": "user", "gemini": "assistant"}
_INJECTED = ("<session_context>", "<hook_context>")
REFERENCED_FILES = "--- Content from referenced files ---"
_NOTICES = ("info", "warning", "error")

EntryPosition = tuple[int, int]  # A record's number, and a message's index within it.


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
        index, folder = (
            Path(inside(self.folder, ".gemini"), "projects.json"),
            Path(directory).parent,
        )
        folder = folder.parent if folder.name == "chats" else folder
        named = _projects(index, disk.signature(index)).get(folder.name)
        facts = {"project": named or _marked_project(folder)}
        return dict.fromkeys(names, facts)

    def parse(self, log: Log) -> Iterator[Message]:
        """Yield the messages in two passes, so that the log's text is never all in memory.

        The cursor's state is the ids of the earlier messages, which later lines may still change.
        """
        whole = None if log.has_lines else [(None, 1, document(log))]
        if log.is_resumed and not _only_add(log.lines(), set(log.state)):
            log.restart()
        if log.path.parent.parent.name == "chats":
            log.transcript.parent = log.path.parent.name
        latest, last_opening = _replay(whole or log.lines(), log.transcript)
        order = {place: n for n, place in enumerate(latest.values())}
        ready: dict[int, Record] = {}
        following = given = 0
        for number, line in enumerate(whole or log.lines()):
            if number == last_opening:
                before = [key for key in latest if isinstance(key, str)][:-1]
                log.mark(line, given, [*(log.state or ()), *before])
            for within, entry in enumerate(_entries(line[2])[0]):
                if (position := order.pop((number, within), None)) is not None:
                    ready[position] = entry
            while following in ready:
                if message := _message(ready.pop(following), log.transcript):
                    given += 1
                    yield message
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


def _entries(record: Record) -> tuple[list[Record], bool]:
    """Return the messages in a record, and whether they replace all earlier ones."""
    fields = record["$set"] if isinstance(record.get("$set"), dict) else record
    if isinstance(held := fields.get("messages", fields.get("history")), list):
        return [entry for entry in held if isinstance(entry, dict)], True
    return [record] if "type" in record and "$set" not in record else [], False


def _only_add(lines: Iterable[Line], earlier: set[str]) -> bool:
    for _, _, record in lines:
        entries, replaces_all = _entries(record)
        changes_one = any(text_of(entry.get("id")) in earlier for entry in entries)
        if replaces_all or changes_one or "$rewindTo" in record:
            return False
    return True


def _replay(
    lines: Iterable[Line], transcript: Transcript
) -> tuple[dict[object, EntryPosition], int | None]:
    """Replay a log's edits, and return the position of each message's final version.

    Also return the first record after which only the last message changes, if there is one.
    """
    latest: dict[object, EntryPosition] = {}
    last_opening = None
    for number, (_, _, record) in enumerate(lines):
        entries, replaces_all = _entries(record)
        if replaces_all:
            latest, last_opening = {}, None
        for within, entry in enumerate(entries):
            key = text_of(entry.get("id")) or (number, within)
            if key not in latest:
                last_opening = number if isinstance(key, str) and not replaces_all else None
            elif key != next(reversed(latest)):
                last_opening = None
            latest[key] = number, within
        if "$rewindTo" in record:
            last_opening = None
            while text_of(record["$rewindTo"]) in latest:
                latest.popitem()
        elif replaces_all or "$set" in record or ("sessionId" in record and not entries):
            _describe(object_of(record.get("$set", record)), transcript)
        elif not entries:
            transcript.unknown_records += 1
            last_opening = None  # A later read from a mark would count this record again.
    return latest, last_opening


def _describe(fields: Record, transcript: Transcript) -> None:
    transcript.id = text_of(fields.get("sessionId")) or transcript.id
    transcript.title = text_of(fields.get("summary")) or transcript.title
    transcript.created_at = seconds_or_none(fields.get("startTime")) or transcript.created_at
    transcript.updated_at = seconds_or_none(fields.get("lastUpdated")) or transcript.updated_at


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
        for entry in _entries(line[2])[0]:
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
