"""JSON Lines: read as a stream, recover around damage, append in place."""

import io
import json
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from mindpane_store.errors import BrokenFileError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.folder import Folder
from mindpane_store.limits import MAX_LINE_BYTES, MEBIBYTE
from mindpane_store.text.parsing.encoding import Encoding, detect_encoding
from mindpane_store.text.parsing.json_parse import DECODER, loads_text, well_formed_json

Record = dict[str, Any]
# Its offset in the file, if reading could start there; its number, from 1; and what it holds.
Line = tuple[int | None, int, Record]
Report = Callable[[BrokenFileError], None]
Decode = Callable[[bytes], Any]  # Parses a line, or raises `ValueError`.
_BLANK = b" \t\r\n\0\x1a"


def read_lines(
    path: Path,
    report: Report,
    offset: int | None = 0,
    number: int = 1,
    decode: Decode = orjson.loads,
) -> Iterator[Line]:
    """Yield a file's records, starting at the line with this offset and number."""
    with disk.opened(path) as file:
        if file is None:
            return
        encoding = detect_encoding(file.read(4))
        if encoding.is_wide:
            text = encoding.decode(disk.read_bytes(path) or b"")
            yield from lines_in(io.BytesIO(text.encode()), path, report)
        else:
            yield from lines_in(file, path, report, file.seek(offset or 0), number, decode)


def lines_in(
    stream: BinaryIO,
    path: Path,
    report: Report,
    offset: int | None = None,
    first: int = 1,
    decode: Decode = orjson.loads,
) -> Iterator[Line]:
    """Yield each line that holds an object, and pass the other lines to `report`."""
    end = offset or 0
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), first):
        start = end
        end += len(line)
        if end - start > MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                end += len(line := stream.readline(MEBIBYTE))
            problem = f"the line is longer than {MAX_LINE_BYTES // MEBIBYTE} MiB"
            report(BrokenFileError(problem, path, number))
            continue
        try:
            record = None if line.isspace() else decode(line)
        except (ValueError, RecursionError):
            yield from ((None, number, record) for record in _recovered(line, path, number, report))
            continue
        if type(record) is dict:
            yield None if offset is None else start, number, record
        elif not line.isspace():
            report(BrokenFileError("expected an object, as in {...}", path, number))


def _recovered(line: bytes, path: Path, number: int, report: Report) -> Iterator[Record]:
    # Old Mac line ends put a whole file on one line. A raw CR is never inside a JSON string.
    for part in line.split(b"\r"):
        text = detect_encoding(part := part.strip(_BLANK)).decode(part).removesuffix(",")
        if not text or text.startswith(("//", "#", "```")):
            continue
        try:
            record = loads_text(text, path)
        except BrokenFileError as error:
            if records := _run_together(text):
                yield from records
                continue
            torn = not line.endswith(b"\n")
            problem = "the last line is cut short" if torn else error.problem
            report(BrokenFileError(problem, path, number, error.column))
            continue
        if isinstance(record, dict):
            yield record
        else:
            report(BrokenFileError("expected an object, as in {...}", path, number))


def _run_together(text: str) -> list[Record]:
    """Split a line that holds several records, as a writer killed before a line end leaves."""
    records, end = [], 0
    try:
        while end < len(text):
            record, end = DECODER.raw_decode(text, end)
            records.append(well_formed_json(record))
    except (ValueError, RecursionError):
        return []
    return records if all(type(record) is dict for record in records) else []


def append_records(folder: Folder, path: Path, records: Callable[[], list[Record]]) -> None:
    """Append what `records` gives under the lock, on new lines, in the file's dialect."""

    def addition() -> bytes:
        lines = [
            json.dumps(record, ensure_ascii=False, separators=(",", ":")) for record in records()
        ]
        encoding, tail = _dialect(path)
        newline = "\r\n" if "\r\n" in tail else "\n"
        text = "".join(line + newline for line in lines)
        if tail and not tail.endswith("\n"):
            text = newline + text
            if not tail.rstrip().endswith("}"):
                cause = "the last line was cut short, and that fragment cannot be read"
                folder.warn(StoreError(cause, "New records start on the next line.", path))
        return text.encode(encoding.codec)

    folder.append(path, addition)


def _dialect(path: Path) -> tuple[Encoding, str]:
    with disk.opened(path) as file:
        if file is None:
            return Encoding(), ""
        encoding = detect_encoding(file.read(4))
        size = os.fstat(file.fileno()).st_size
        file.seek(max(len(encoding.mark), size - 4096))
        return encoding, file.read().decode(encoding.codec, "replace")
