"""Find the secrets in the files of an archive, on every core if there is much to read.

A worker runs this module, with the files' spool as its standard input, and prints what it finds.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from mindpane_store import system
from mindpane_store.care.backups.snapshot import Snapshot
from mindpane_store.care.leaks.finding import Sighting
from mindpane_store.care.leaks.reading import in_bytes
from mindpane_store.files.progress import Progress
from mindpane_store.limits import MEBIBYTE

Span = tuple[int, int]  # An offset in the spool, and a size.
_TASK_BYTES, _MOST_SPANS = 24 * MEBIBYTE, 2000
_LONG_FIELD = 256  # A shorter one may be what shows that the next is a secret.


def secrets_by_file(files: Snapshot, progress: Progress) -> dict[Sighting, list[str]]:
    """Return each secret, with the members that hold it."""
    assert files.spool
    files.spool.flush()
    tasks, found = [*_tasks(files)], dict[Sighting, list[str]]()
    scan = partial(_in_worker if tasks[1:] else _sightings, files.spool.fileno())
    pool = ThreadPoolExecutor(system.CORES)
    try:
        for done, results in enumerate(pool.map(scan, ([*t.values()] for t in tasks))):
            for member, sightings in zip(tasks[done], results, strict=True):
                for sighting in sightings:
                    found.setdefault(sighting, []).append(member)
            progress(done + 1, len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)
    return found


def _tasks(files: Snapshot) -> Iterator[dict[str, Span]]:
    task, size = dict[str, Span](), 0
    for member, copy in files.files.items():
        task[member], size = (copy.offset, copy.size), size + copy.size
        if size >= _TASK_BYTES or len(task) == _MOST_SPANS:
            yield task
            task, size = {}, 0
    yield from [task] if task else ()


def _in_worker(spool: int, spans: list[Span]) -> list[list[Sighting]]:
    command = system.python_command(__name__, json.dumps(spans))
    done = subprocess.run(command, stdin=spool, capture_output=True)
    if done.returncode:
        return _sightings(spool, spans)
    return [[*map(Sighting._make, found)] for found in json.loads(done.stdout)]


def _sightings(spool: int, spans: list[Span]) -> list[list[Sighting]]:
    def blocks(start: int, size: int) -> Iterator[bytes]:
        rest = b""
        for offset in range(start, start + size, MEBIBYTE):
            rest += os.pread(spool, min(MEBIBYTE, start + size - offset), offset)
            lines, _, rest = rest.rpartition(b"\n")
            yield lines
        yield rest

    def within(span: Span) -> list[Sighting]:
        fresh = _without_repeats(blocks(*span))
        secrets = {s: kind for block in fresh for s, kind in in_bytes(block).items()}
        return [*dict.fromkeys(Sighting.of(kind, secret) for secret, kind in secrets.items())]

    return [*map(within, spans)]


def _without_repeats(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Empty each long field that a log has had before. Repeats are a fifth of real logs."""
    seen: set[int] = set()
    for block in blocks:
        fields = block.split(b',"')
        for place, field in enumerate(fields):
            if len(field) >= _LONG_FIELD:
                fields[place] = b'"' if hash(field) in seen else field
                seen.add(hash(field))
        yield b',"'.join(fields)


if __name__ == "__main__":
    json.dump(_sightings(0, json.loads(sys.argv[1])), sys.stdout)
