"""A collection of 10,000 keys beside TinyDB, and beside the cost of the disk itself."""

import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from report import Report
from tinydb import Query, TinyDB

from mindpane_store import Store

KEYS = 10_000
ROUNDS = 40
READS = 100


def value(number):
    return {"count": number, "name": f"item {number}", "done": number % 2 == 0}


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def write_and_sync(path, data):
    with open(path, "wb", buffering=0) as file:
        file.write(data)
        os.fsync(file.fileno())


def replace_and_sync(path, data):
    """The least that a write needs if a crash is to leave the old file or the new one."""
    temporary = path.with_suffix(".new")
    write_and_sync(temporary, data)
    os.replace(temporary, path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def measure(folder):
    """Median seconds by kind of work. The kinds take turns, so that noise falls on all alike."""
    storage = Store(folder / "data", folder).storage
    storage.batch_write({f"key.{n}": value(n) for n in range(KEYS)})
    # TinyDB's JSON storage fsyncs each write too, but in place.
    tiny, item = TinyDB(folder / "tiny.json"), Query()
    tiny.insert_multiple({"key": f"key.{n}", "value": value(n)} for n in range(KEYS))
    chosen, times = random.Random(1), {}

    def timed(name, work, *arguments):
        times.setdefault(name, []).append(seconds(work, *arguments))

    for turn in range(KEYS, KEYS + ROUNDS):
        key, data = f"key.{chosen.randrange(KEYS)}", storage.path.read_bytes()
        timed("set", storage.set, key, value(turn))
        timed("first get", storage.get, key)
        timed("tiny set", tiny.upsert, {"key": key, "value": value(turn)}, item.key == key)
        timed("tiny get", tiny.get, item.key == key)
        assert storage.get(key).value == tiny.get(item.key == key)["value"] == value(turn)
        for _ in range(READS):
            timed("get", storage.get, f"key.{chosen.randrange(KEYS)}")
        timed("floor", write_and_sync, folder / "floor.json", data)
        timed("atomic floor", replace_and_sync, folder / "atomic.json", data)
        timed("add", storage.set, "extra", value(turn))
        timed("delete", storage.delete, "extra")
        timed("tiny add", tiny.insert, {"key": "extra", "value": value(turn)})
        timed("tiny delete", tiny.remove, item.key == "extra")
    for turn in range(5):
        timed("cold get", Store(folder / "data", folder).storage.get, "key.1")
        timed("cold set", Store(folder / "data", folder).storage.set, "key.1", turn)
    tiny.close()
    return {name: statistics.median(taken) for name, taken in times.items()}, len(data)


def main():
    with tempfile.TemporaryDirectory() as folder:
        took, size = measure(Path(folder))
    report = Report(f"A collection of {KEYS:,} keys ({size / 1e6:.1f} MB), medians")
    report.ratio("Get", took["get"], "TinyDB", took["tiny get"], must=0.01)
    report.ratio("Durable set", took["set"], "TinyDB", took["tiny set"], must=0.5)
    report.ratio("Durable set", took["set"], "floor (write, fsync)", took["floor"], aim=2)
    report.ratio("Durable set", took["set"], "write, fsync, rename", took["atomic floor"])
    report.ratio("Durable set of a new key", took["add"], "TinyDB", took["tiny add"], must=0.5)
    report.ratio("Durable delete", took["delete"], "TinyDB", took["tiny delete"])
    report.ratio("Get straight after a write", took["first get"], "TinyDB", took["tiny get"])
    report.ratio("First get of a new store", took["cold get"], "TinyDB", took["tiny get"])
    report.ratio("First set of a new store", took["cold set"], "TinyDB", took["tiny set"])
    report.finish()


if __name__ == "__main__":
    main()
