"""A Codex fork does not copy its parent's records. It points at a byte offset in that log."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import orjson

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.limits import MAX_LINE_BYTES
from mindpane_store.model.agent import Forks
from mindpane_store.model.sessions import compressed

_NO_EVENT = {"type": "event_msg", "payload": {"type": "token_count"}}


def still_needed(going: Collection[str], logs: Iterable[str]) -> set[str]:
    """Return the logs in `going` on which a remaining log builds, directly or through forks."""
    needed, staying = set[str](), [log for log in logs if log not in going]
    for log in staying:
        if base := _base_of(log):
            found = {name for name in going if base in os.path.basename(name)} - needed
            needed |= found
            staying += found
    return needed


def emptied(line: bytes) -> bytes:
    """Return a record with the same length and ordinal that says nothing. The header stays."""
    body, blank = line.rstrip(b"\n"), b""
    with suppress(ValueError, AttributeError):
        record = orjson.loads(body)
        if record.get("type") == "session_meta":
            return line
        place = {key: record[key] for key in ("timestamp", "ordinal") if key in record}
        blank = orjson.dumps(place | _NO_EVENT)
    return (blank if len(blank) <= len(body) else b"").ljust(len(body)) + line[len(body) :]


def _base_of(log: str) -> str:
    with (
        suppress(StoreError, ValueError, LookupError, TypeError),
        disk.opened(path := Path(log)) as file,
        compressed.damage_in(path),
    ):
        if file:
            records = compressed.unpacking(file) if log.endswith(compressed.ENDING) else file
            header = orjson.loads(records.readline(MAX_LINE_BYTES))
            return str(header["payload"]["history_base"]["thread_id"])
    return ""


FORKS = Forks(still_needed, emptied)
