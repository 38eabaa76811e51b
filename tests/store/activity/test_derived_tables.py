import signal
import subprocess
import sys

import psutil
import pytest

from mindpane_store import system
from mindpane_store.activity.catalog import updating
from mindpane_store.activity.catalog.table import Table
from mindpane_store.files import jsonl
from support.indexing import found, settle
from support.logs import chat, claude_log
from support.waiting import wait_until


class Lengths(Table):
    name = "lengths"
    schema = ("CREATE TABLE lengths (key INTEGER, place INTEGER, length INTEGER)",)

    def rows(self, place, messages):
        return [(number, len(message.content)) for number, message in enumerate(messages, place)]


def lengths(store, table=Lengths):
    store.catalog.tracker.scan()
    store.catalog.update(store.catalog.behind(table))
    return sorted(length for (length,) in store.catalog.database.rows("SELECT length FROM lengths"))


@pytest.fixture
def history(store, home):
    for number in range(5):
        claude_log(home, f"c{number}", f"walrus c{number}")
    chat(store.data_dir, "long", "walrus", *["lorem " * 5000] * 80, "narwhal")
    store.memory.write("walrus")
    store.sources.add("claude")
    settle(store)
    return ["c0", "c1", "c2", "c3", "c4", "long", "memory.md"]


@pytest.fixture
def in_workers(monkeypatch):
    monkeypatch.setattr(updating, "_WORTH_WORKERS", (1, 1))
    monkeypatch.setattr(system, "CORES", 2)


def test_one_read_serves_the_list_the_index_usage_and_blame(store, history, parsed, monkeypatch):
    opened, lines_in = [], jsonl.lines_in
    monkeypatch.setattr(jsonl, "lines_in", lambda *a: opened.append(a[1].stem) or lines_in(*a))
    store.catalog.database.clear()
    assert found(store, "walrus") == history
    store.sessions.list()
    store.usage.totals()
    store.audit.blame(store.project_dir / "CLAUDE.md")
    assert len(parsed) == len(history)
    assert sorted(opened) == history[:5]


def test_a_table_follows_its_sessions_and_discards_no_other(store, parsed):
    chat(store.data_dir, "a", "walrus")
    chat(store.data_dir, "b", "seal")
    settle(store)
    assert found(store, "walrus") == ["a"]
    assert lengths(store) == [4, 6]

    class Doubled(Lengths):
        version = 2

        def rows(self, place, messages):
            return [(number, 2 * length) for number, length in super().rows(place, messages)]

    assert lengths(store, Doubled) == [8, 12]
    parsed.clear()
    assert (found(store, "walrus"), parsed) == (["a"], [])
    store.sessions.delete("a")
    store.sessions.append("b", "user", "orca!")
    assert lengths(store, Doubled) == [8, 10]


def test_a_long_sessions_rows_are_whole_even_after_an_interruption(store, monkeypatch):
    def interrupt(table):
        raise KeyboardInterrupt

    chat(store.data_dir, "a", *["seal"] * 200)
    settle(store)
    monkeypatch.setattr(Lengths, "rows_in_a_piece", 1)
    monkeypatch.setattr(updating, "_ROWS_IN_A_COMMIT", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Lengths, "last_rows", interrupt)
        lengths(store)
    assert len(store.catalog.behind(Lengths)) == 1
    assert lengths(store) == [4] * 200


def test_workers_give_the_same_results(store, history, parsed, request):
    def results():
        store.search.refresh(anew=True)
        hits = [found(store, text) for text in ("walrus", "walrus narwhal")]
        return hits, store.sessions.list(), store.usage.totals(), store.secrets.scan()

    alone = results()
    request.getfixturevalue("in_workers")
    parsed.clear()
    assert results() == alone
    assert (alone[0], parsed) == ([history, ["long"]], [])
    assert psutil.Process().children() == []


@pytest.mark.parametrize("program", ["false", "/no/such/program"])
def test_what_workers_fail_to_read_is_read_without_them(
    store, history, in_workers, monkeypatch, program
):
    monkeypatch.setattr(system, "python_command", lambda *_: [program])
    assert found(store, "walrus") == history


def test_workers_rerun_no_program_and_end_with_a_killed_one(store, history, tmp_path):
    program = tmp_path / "program.py"
    program.write_text("""
import os, psutil
from mindpane_store import Store, system
from mindpane_store.activity.catalog import updating
updating._WORTH_WORKERS, system.CORES = (1, 1), 2
open(__file__ + ".runs", "a").write("x")
def die(done, total):
    print(*(child.pid for child in psutil.Process().children()), flush=True)
    os.kill(os.getpid(), 9)
Store().search.refresh(die)
""")
    done = subprocess.run([sys.executable, program], capture_output=True, text=True)
    workers = done.stdout.split()
    assert (done.returncode, len(workers)) == (-signal.SIGKILL, 2)

    def is_running(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout
        return state.strip()[:1] not in (b"", b"Z")

    wait_until(lambda: not any(map(is_running, workers)))
    assert (tmp_path / "program.py.runs").read_text() == "x"
    assert found(store, "walrus") == history
