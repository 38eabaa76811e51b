"""Find the secrets in one session or file.

A log is searched as it is on disk. That is quicker than parsing it, and covers what no view shows:
abandoned branches, thoughts and attached files. Only a log with a secret is then parsed.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.care.leaks.finding import LeakPlace, Sighting
from mindpane_store.files import disk
from mindpane_store.limits import MAX_LINE_BYTES, MEBIBYTE
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.text.parsing.encoding import decode_text, detect_encoding
from mindpane_store.text.parsing.scrub import unescaped
from mindpane_store.text.real_secrets import real_secrets
from mindpane_store.text.secret_rules import vagueness

Secrets = dict[bytes, str]  # Maps each secret to its kind.
_CHECKED_BYTES = 4096
_BACKSLASH = b"\xff\xfd\xfe\xfc"  # It stands in for one, and is in no UTF-8 text.
# A log is full of these. A fixed replacement is quicker than `unescaped`, and than `bytes.replace`.
_COMMON_ESCAPES = (rb"\\\\", _BACKSLASH), (rb"\\n", b"\n"), (rb"\\t", b"\t"), (rb'\\"', b'"')


class Read(NamedTuple):
    """The secrets of one log. `is_whole` is False if reading went on from a cursor."""

    secrets: Secrets
    cursor: Any = None
    is_whole: bool = True
    problem: str = ""  # Why a part of it could not be read.


def in_session(source: SessionSource, address: str, cursor: Any = None) -> Read:
    if isinstance(source, LogSource) and os.path.isfile(address):
        if problems := source.facts_of(address).get("problems"):
            return Read({}, problem=problems[0])
        return _in_log(Path(address), cursor)
    transcript, secrets = read_safely(source, address, cursor), Secrets()
    for message in transcript.messages:
        _add(secrets, _text_of(message))
    return Read(
        secrets, transcript.cursor, not transcript.start, next(iter(transcript.problems), "")
    )


def places_in_session(
    origin: Origin, source: SessionSource, address: str, secrets: Secrets
) -> Iterator[tuple[Sighting, LeakPlace]]:
    transcript, tally = read_safely(source, address), Tally()
    first: dict[bytes, tuple[int, Message]] = {}
    last_reply = -1
    for number, message in enumerate(
        m for batch in tally.batches(transcript.messages) for m in batch
    ):
        text = _text_of(message)
        first |= {s: (number, message) for s in secrets if s not in first and s in text}
        last_reply = number if message.role == "assistant" else last_reply
    for secret, kind in secrets.items():
        place, said = first.get(secret, (None, None))
        when = said.timestamp.timestamp() if said and said.timestamp else None
        # Another agent logs a prompt as it sends it. Our own sessions may be only a record.
        was_sent = origin.kind != OWN_SOURCE or last_reply >= (place or 0)
        model = (transcript.model or origin.kind) * was_sent
        time = when or tally.time_span(transcript)[0]
        where = LeakPlace(transcript.path, origin.kind, time, model, transcript.id, place)
        yield Sighting.of(kind, secret), where


def in_file(data: bytes, name: str) -> dict[bytes, tuple[str, int]]:
    """Return each secret in a file, with its kind and the first line that holds it."""
    data, secrets = decode_text(data).encode(), Secrets()
    has_escapes = ".json" in name or ".toml" in name or data.startswith(b"{")
    _add(secrets, _plain(data) if has_escapes else data)
    return {
        secret: (kind, data.count(b"\n", 0, max(0, data.find(secret[:20]))) + 1)
        for secret, kind in secrets.items()
    }


def in_bytes(data: bytes) -> Secrets:
    """Return the secrets in data that may be JSON, text or neither."""
    _add(secrets := Secrets(), _plain(data))
    return secrets


def _in_log(path: Path, cursor: Any) -> Read:
    """Search a log from a cursor: the end of the last whole line, and a checksum up to there."""
    secrets = Secrets()
    with disk.opened(path) as file, compressed.damage_in(path):
        if file is None:
            return Read(secrets)
        descriptor = file.fileno()
        if detect_encoding(os.pread(descriptor, 4, 0)).is_wide:
            _add(secrets, _plain(decode_text(disk.read_all(file, path)).encode()))
            return Read(secrets)
        is_packed, has_lines = path.suffix == compressed.ENDING, path.suffix.lower() == ".jsonl"
        start = end = cursor[0] if cursor and cursor == _cursor(descriptor, cursor[0]) else 0
        file.seek(start)
        stream = compressed.unpacking(file) if is_packed else file
        while block := stream.read(MEBIBYTE):
            _add(secrets, _plain(block := block + stream.readline(MAX_LINE_BYTES)))
            end += block.rfind(b"\n") + 1
        return Read(secrets, _cursor(descriptor, end) if has_lines else None, not start)


def _cursor(descriptor: int, end: int) -> list[int]:
    before = os.pread(descriptor, min(end, _CHECKED_BYTES), max(0, end - _CHECKED_BYTES))
    return [end, crc32(before), os.fstat(descriptor).st_ino]


def _plain(data: bytes) -> bytes:
    """Undo JSON escapes, twice if needed, since a tool's arguments are often JSON inside JSON."""
    for escape, plain in _COMMON_ESCAPES:
        data = re.sub(escape, plain, data)
    data = unescaped(data).replace(_BACKSLASH, b"\\")
    return unescaped(data) if re.search(rb'\\["n]', data) else data


def _text_of(message: Message) -> bytes:
    calls = (text for call in message.tool_calls for text in (call.arguments, call.result))
    return _plain("\n".join([message.content, message.reasoning, *calls]).encode(errors="replace"))


def _add(secrets: Secrets, data: bytes) -> None:
    for start, end, kind in real_secrets(data):
        secret = data[start:end]
        secrets[secret] = min(secrets.get(secret, kind), kind, key=vagueness)
