"""Read a session file of any form. Damage is reported in the result, never raised."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from mindpane_store.errors import BrokenFileError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.jsonl import Record, read_records
from mindpane_store.lenient import spelt
from mindpane_store.sessions import json_form, polpo_form
from mindpane_store.sessions.transcript import Transcript

_MOST_PROBLEMS = 20


def is_log(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl"


def is_run(record: Record) -> bool:
    return spelt(record, "sessionID", "turns") in record and "role" not in record


def read_transcript(path: Path) -> Transcript:
    problems: list[str] = []

    def report(problem: StoreError) -> None:
        if len(problems) < _MOST_PROBLEMS:
            problems.append(str(problem))

    transcript: Transcript = {"messages": []}
    try:
        if not is_log(path):
            return json_form.read(disk.read_bytes(path) or b"", path)
        records = read_records(path, report)
        if (first := next(records, None)) is not None:
            transcript = _read_log(first, chain([first], records))
        elif not problems:
            report(BrokenFileError("the file is empty", path))
    except StoreError as problem:
        report(problem)
    except RecursionError:
        report(BrokenFileError("values are nested too deeply", path))
    transcript["problems"] = problems
    return transcript


def _read_log(first: Record, records: Iterable[Record]) -> Transcript:
    if not is_run(first):
        return polpo_form.read(records)
    from mindpane_store.sessions.run_form import Run

    return Run(records).transcript()
