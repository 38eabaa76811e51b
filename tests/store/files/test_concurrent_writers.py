"""Real processes and threads writing one file, and writers that are killed."""

import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

WRITER = """
import sys
from mindpane_store import Store

store, (kind, name, count) = Store(), sys.argv[1:]
for number in range(int(count)):
    text = f"{name}-{number}"
    store.memory.append(text) if kind == "memory" else store.sessions.append("s", "user", text)
    print(text, flush=True)
"""


def start(kind, name, count):
    command = [sys.executable, "-c", WRITER, kind, str(name), str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def saved(store, kind):
    if kind == "memory":
        return [line.partition(": ")[2] for line in store.memory.read().splitlines()]
    return [message.content for message in store.sessions.get("s").messages]


@pytest.mark.parametrize("kind", ["json", "jsonl", "memory"])
def test_four_processes_appending_a_hundred_each_keep_four_hundred(store, kind):
    if kind != "memory":
        store.sessions.create("s", agent="worker" if kind == "jsonl" else "")
    writers = [start(kind, name, 100) for name in range(4)]
    while kind == "json" and any(writer.poll() is None for writer in writers):
        json.loads((store.data_dir / "sessions/s.json").read_bytes())  # Every read parses.
    for writer in writers:
        writer.communicate()
        assert writer.returncode == 0
    assert sorted(saved(store, kind)) == sorted(f"{w}-{n}" for w in range(4) for n in range(100))


def test_threads_sharing_one_store_lose_nothing(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store.sessions.append("s", "user", str(n)), range(200)))
    assert sorted(map(int, saved(store, "json"))) == list(range(200))


@pytest.mark.parametrize("kind", ["json", "jsonl"])
def test_writers_killed_at_random_lose_no_acknowledged_message(store, kind):
    store.sessions.create("s", agent="worker" if kind == "jsonl" else "")
    chance, acknowledged = random.Random(1), set()
    for round_number in range(10):
        writers = [start(kind, f"{round_number}.{name}", 10_000) for name in range(3)]
        for writer in writers:
            acknowledged.update(
                writer.stdout.readline().strip() for _ in range(chance.randint(1, 6))
            )
            sum(range(chance.randrange(200_000)))  # To land anywhere within a write.
            writer.kill()
            acknowledged.update(writer.communicate()[0].split())
        texts = saved(store, kind)
        assert acknowledged <= set(texts)
        assert len(texts) == len(set(texts))
    assert not store.sessions.get("s").damaged
