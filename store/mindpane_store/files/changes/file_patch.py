"""What a change did to one file, in a form from which it can be taken back."""

import json
import re
import zlib
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NotRequired, TypedDict

from mindpane_store.errors import ConflictError
from mindpane_store.files.changes import key_patch
from mindpane_store.files.changes.file_swap import WholeFile
from mindpane_store.files.erased import Erased
from mindpane_store.files.json_merge import MergeConflictError
from mindpane_store.files.line_diff import differing_lines, line_diff
from mindpane_store.files.names import is_log
from mindpane_store.files.revert import without_change
from mindpane_store.files.unmask import unmasked, would_write_mask
from mindpane_store.text.parsing.config_document import edited, is_config, parsed
from mindpane_store.text.parsing.encoding import KEEP_BYTES, Encoding, detect_encoding
from mindpane_store.text.secret_rules import ERASED

_PIECE = re.compile(r"[^\n,]*[\n,]|[^\n,]+")
_COMMENT = re.compile(r"(?<=\s)(?:#|//)[^\n]{0,500}\n?\Z")
_WORD = re.compile(r"\w{4,}")

Splice = tuple[int, int, str]  # A span of the new text, and the old text that stood there.


class FilePatch(TypedDict):
    """The undo record of one file: `steps` and `splices` for a config, or `texts` for a text.

    `before` and `after` are checksums, or None where there was no file. All text is stored
    decoded, so that the secret scan and an erasure can read it. A new log needs no text.
    """

    path: str
    before: int | None
    after: int | None
    encoding: tuple[str, str]
    steps: NotRequired[list[key_patch.Step]]
    splices: NotRequired[list[Splice]]
    texts: NotRequired[tuple[str | None, str | None]]
    mode: NotRequired[int]  # Of a file that was deleted.
    new_folders: NotRequired[list[str]]


def checksum_of(data: bytes | None) -> int | None:
    return None if data is None else zlib.crc32(data)


def patch_between(path: Path, old: bytes | None, new: bytes | None) -> FilePatch:
    """Describe a change. Raise `BrokenFileError` if either side is a config that does not parse."""
    if old is None and is_log(path.name):
        return FilePatch(path=str(path), before=None, after=checksum_of(new), encoding=("", ""))
    encoding = detect_encoding(data := old or new or b"")
    if encoding.is_wide and encoding.encode(encoding.decode(data)) != data:
        encoding = Encoding()  # A binary file that only starts as UTF-16 does.
    before, after = (None if d is None else _decoded(d, encoding) for d in (old, new))
    patch = FilePatch(
        path=str(path),
        before=checksum_of(old),
        after=checksum_of(new),
        encoding=(encoding.codec, encoding.mark.hex()),
    )
    if new is None and path.exists():
        patch["mode"] = path.stat().st_mode
    if not is_config(path) or isinstance(new, WholeFile) or new is None:
        return {**patch, "texts": (before, after)}
    patch["steps"] = [*key_patch.steps_between(parsed(old, path), parsed(new, path))]
    splices = [*_splices(before or "", after or "")]
    if _holds_only_touched(splices, after or "", json.dumps(patch["steps"], default=str)):
        patch["splices"] = splices
    return patch


def taken_back(
    patch: FilePatch, erased: Erased, current: bytes | None, *, force: bool = False
) -> bytes | None:
    """Return the file without the change, and with all that was saved since.

    Raise `ConflictError` if a later save changed the same key or line. With `force`, a config's
    keys get their old values even so.
    """
    path = Path(patch["path"])
    if checksum_of(current) == patch["before"]:
        return current
    try:
        if "texts" in patch:
            old = _text_taken_back(patch, current, erased)
            is_back = current is None and "mode" in patch
            return WholeFile.of(old, patch["mode"]) if is_back and old is not None else old
        if "steps" in patch:
            return _config_taken_back(patch, current, erased, force)
        if checksum_of(current) != patch["after"]:
            raise MergeConflictError("its end")
        return None
    except MergeConflictError as conflict:
        what = ".".join(conflict.args) or "the same lines"
        cause = f"has changed since at {what}, so the change cannot be taken back alone"
        fix = "Nothing was changed. Edit the file by hand; `mindpane undo --skip` goes past this."
        raise ConflictError(cause, fix, path) from None


def _text_taken_back(patch: FilePatch, current: bytes | None, erased: Erased) -> bytes | None:
    path, encoding = Path(patch["path"]), _encoding(patch)
    before, after = (None if t is None else erased.file(encoding.encode(t)) for t in patch["texts"])
    result = without_change(path, before, after, erased.file(current))
    return unmasked(result, current, erased, path)


def _config_taken_back(
    patch: FilePatch, current: bytes | None, erased: Erased, force: bool
) -> bytes | None:
    path, steps = Path(patch["path"]), patch["steps"]
    if erased.scrubber and ERASED in json.dumps([patch["path"], steps]):
        raise would_write_mask(path)
    if checksum_of(current) == patch["after"]:
        if patch["before"] is None:
            return None
        if checksum_of(exact := _spliced(patch, current)) == patch["before"]:
            return exact
    result = edited(current, path, lambda now: key_patch.take_back(now, steps, force=force))
    is_left_empty = patch["before"] is None and not (result or b"").strip(b"{} \t\r\n")
    return None if is_left_empty else result


def _spliced(patch: FilePatch, current: bytes | None) -> bytes:
    encoding = _encoding(patch)
    text = _decoded(current or b"", encoding)
    for start, stop, old in reversed(patch.get("splices", [])):
        text = text[:start] + old + text[stop:]
    return encoding.encode(text)


def _splices(old: str, new: str) -> Iterator[Splice]:
    """Compare by lines and by commas, as a config may be all on one line."""
    offset, old, new = differing_lines(old, new)
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    starts = [*accumulate(map(len, after), initial=offset)]
    for is_equal, start, stop, begin, end in line_diff(before, after):
        if not is_equal:
            gone, come = "".join(before[start:stop]), "".join(after[begin:end])
            # A neighbour's line changes when it gains or loses a comma. Its value stays out.
            value = gone.rstrip("\r\n,}] ")
            shared = len(value) if come.startswith(value) else 0
            # So does a comment at the end of the line.
            comment = _COMMENT.search(gone, shared)
            tail = len(comment[0]) if comment and come[shared:].endswith(comment[0]) else 0
            yield starts[begin] + shared, starts[end] - tail, gone[shared : len(gone) - tail]


def _holds_only_touched(splices: list[Splice], new: str, steps: str) -> bool:
    """Return False if the old text of a splice has words that the change left in the file."""
    stored = {word for _, _, old in splices for word in _WORD.findall(old)}
    written = {word for start, stop, _ in splices for word in _WORD.findall(new[start:stop])}
    return all(word in steps for word in stored & written)


def _decoded(data: bytes, encoding: Encoding) -> str:
    return (encoding if data.startswith(encoding.mark) else Encoding()).decode(data, KEEP_BYTES)


def _encoding(patch: FilePatch) -> Encoding:
    codec, mark = patch["encoding"]
    return Encoding(codec, bytes.fromhex(mark))
