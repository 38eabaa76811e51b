"""Take one change out of a file while keeping all that has happened to it since."""

from pathlib import Path

from mindpane_store.errors import BrokenFileError
from mindpane_store.files.json_merge import ABSENT, MergeConflictError, merge_values
from mindpane_store.files.merge import merge
from mindpane_store.text.parsing.encoding import KEEP_BYTES, decode_text, encode_text
from mindpane_store.text.parsing.json_document import JsonDocument
from mindpane_store.text.parsing.json_parse import loads


def without_change(
    path: Path, before: bytes | None, after: bytes | None, current: bytes | None
) -> bytes | None:
    """Return `current` without the change that turned `before` into `after`."""
    if current in (after, before):
        return before
    if current is None or after is None:
        raise MergeConflictError
    ending = path.suffix.lower()
    if ending == ".json":
        return _json_without(before, after, current)
    if ending == ".jsonl" and current.startswith(after):
        earlier = before or b""
        is_torn = earlier and not earlier.rstrip(b"\0").endswith(b"\n")
        return earlier + (b"\n" if is_torn else b"") + current[len(after) :]
    merged = merge(*(decode_text(data, KEEP_BYTES) for data in (after, current, before or b"")))
    if merged.conflicts:
        raise MergeConflictError
    return encode_text(merged.text(), current, path, exact=True)


def _json_without(before: bytes | None, after: bytes, current: bytes) -> bytes:
    try:
        document = JsonDocument.parse(current)
        old = loads(before) if before else ABSENT
        return document.holding(merge_values(loads(after), old, document.value)).data
    except (BrokenFileError, RecursionError):
        raise MergeConflictError from None
