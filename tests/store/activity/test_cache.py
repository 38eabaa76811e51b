import fcntl
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from mindpane_store import Store
from mindpane_store.activity.catalog import database
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.tracker import Tracker
from mindpane_store.activity.search import documents
from mindpane_store.files import file_set
from mindpane_store.model.sessions.source import SessionSource
from support.files import put, snapshot
from support.indexing import found, settle
from support.logs import chat
from support.waiting import wait_until


@pytest.fixture
def folder(store):
    for name in ("a", "b"):
        chat(store.data_dir, name, f"walrus {name}1")
    settle(store)
    assert found(store, "walrus") == ["a", "b"]
    return store.catalog.database.root


def test_only_what_changed_is_parsed(store, folder, parsed):
    assert len(store.sessions.list()) == len(found(store, "walrus")) == 2
    assert parsed == []
    chat(store.data_dir, "b", "narwhal")
    settle(store)
    assert found(store, "narwhal") == ["b"]
    assert Store(store.data_dir).sessions.list(1)[0].title == "narwhal"
    assert parsed == ["b.json"]


def test_an_edit_that_keeps_size_and_time_is_seen(store, folder):
    path = store.data_dir / "sessions/a.json"
    before = path.stat()
    path.write_text(path.read_text().replace("walrus", "beluga"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (found(store, "walrus"), found(store, "beluga")) == (["b"], ["a"])
    path.rename(path.with_name("c.json"))
    assert found(store, "beluga") == ["c"]
    store.sessions.delete("c")
    assert found(store, "beluga") == []


def test_the_cache_is_private_and_the_data_untouched(store, folder):
    assert folder.stat().st_mode & 0o777 == 0o700
    assert sorted(snapshot(store.data_dir, internal=True)) == ["sessions/a.json", "sessions/b.json"]


@pytest.mark.parametrize(
    "pattern", ["catalog.sqlite", "meta.json", "*.idx", "*.store", "*.term", "*.*"]
)
@pytest.mark.parametrize("damage", ["deleted", "cut", "scrambled"])
def test_a_damaged_cache_is_made_again(store, folder, pattern, damage):
    files = [path for path in folder.rglob(pattern) if path.is_file()]
    assert files
    for path in files:
        data = path.read_bytes()
        path.unlink()
        if damage != "deleted":
            path.write_bytes(data[:9] if damage == "cut" else bytes(20) + data[20:])
    assert found(store, "walrus") == ["a", "b"]
    assert len(Store(store.data_dir).sessions.list()) == 2


def test_another_versions_index_is_replaced(store, folder, monkeypatch):
    put(folder / "index-2" / "meta.json", "{}")
    monkeypatch.setattr(database, "VERSION", database.VERSION + 1)
    assert found(store, "walrus") == ["a", "b"]
    assert [path.name for path in folder.iterdir()] == [str(database.VERSION)]


def test_the_cache_can_vanish_under_a_running_program(store, folder):
    store.search.query("walrus")
    shutil.rmtree(folder)
    assert len(store.search.query("walrus", refresh=False)) == 2
    chat(store.data_dir, "c", "walrus")
    assert len(store.search.query("walrus")) == 3


def test_results_are_right_with_no_cache_folder_at_all(store, home):
    put(home / ".cache", "a file in the way")
    chat(store.data_dir, "a", "walrus")
    assert found(store, "walrus") == [row.id for row in store.sessions.list()] == ["a"]


@pytest.mark.parametrize("lock", ["*/lock", "*/shards/*/.tantivy-writer.lock"])
def test_results_are_right_while_another_holds_the_writer(store, folder, lock):
    with open(next(folder.glob(lock)), "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        before = snapshot(store.catalog.database.directory / "shards")
        chat(store.data_dir, "a", "narwhal")
        chat(store.data_dir, "c", "walrus")
        assert (found(store, "walrus"), found(store, "narwhal")) == (["b", "c"], ["a"])
        assert snapshot(store.catalog.database.directory / "shards") == before


def test_an_interrupted_build_leaves_no_half_session(store, monkeypatch):
    chat(store.data_dir, "long", "walrus", "x " * documents.CHUNK, "narwhal")
    settle(store)

    def interrupted(table):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(documents.Documents, "rows_in_a_piece", 1)
        patch.setattr(documents.Documents, "last_rows", interrupted)
        with pytest.raises(KeyboardInterrupt):
            store.search.refresh()
    assert found(store, "narwhal") == found(store, "walrus") == ["long"]


def test_projects_share_the_index_without_seeing_each_other(store, tmp_path, parsed):
    other = Store(store.data_dir, tmp_path / "other")
    store.memory.write("walrus")
    other.memory.write("narwhal")
    settle(other)
    for _ in range(2):
        assert (found(store, "walrus"), found(store, "narwhal")) == (["memory.md"], [])
        assert (found(other, "walrus"), found(other, "narwhal")) == ([], ["memory.md"])
    assert len(parsed) == 2


def test_another_project_reads_only_its_own_files(store, folder, tmp_path, parsed):
    there = store.in_project(str(tmp_path / "other"))
    there.memory.write("narwhal")
    settle(there)
    assert there.sessions.list() == store.sessions.list()
    assert parsed == ["memory.md"]


def test_purged_text_is_in_no_byte_of_the_cache(store, folder):
    for word in [f"zq{n}xjkvbw" for n in range(3)]:
        chat(store.data_dir, "doomed", word, "x " * documents.CHUNK)
        assert found(store, word) == ["doomed"]
    assert any(b"xjkvbw" in data for data in snapshot(folder).values())
    store.sessions.delete("doomed")
    store.trash.purge(store.trash.get("doomed"))
    assert not any(b"xjkvbw" in data for data in snapshot(folder, internal=True).values())
    assert found(store, "walrus") == ["a", "b"]


def test_while_following_only_changed_files_are_looked_at(store, folder, monkeypatch):
    stop, looked_at, fingerprints = threading.Event(), [], file_set.fingerprints

    def recording(directory, names, facts):
        looked_at.extend(names)
        return fingerprints(directory, names, facts)

    with closing(store.follow(stop)) as batches:
        next(batches)
        store.search.refresh()
        monkeypatch.setattr(file_set, "fingerprints", recording)
        path = chat(store.data_dir, "c", "walrus")
        wait_until(lambda: path in {change.path for change in next(batches)})
        store.sessions.append("d", "user", "walrus")
        store.sessions.delete("a")
        assert sorted(hit.id for hit in store.search.query("walrus")) == ["b", "c", "d"]
    assert sorted(looked_at) == ["c.json", "d.json"]


def test_several_processes_write_and_search_at_once(store):
    script = """
import sys
from mindpane_store import Store
store = Store()
for number in range(5):
    word = f"word{sys.argv[1]}x{number}"
    store.sessions.append(word, "user", word)
    assert [hit.id for hit in store.search.query(word)] == [word]
"""
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda n: subprocess.run([sys.executable, "-c", script, str(n)]), range(4))
        assert [run.returncode for run in runs] == [0] * 4
    assert len(found(store, "word")) == 20


@pytest.mark.parametrize(
    "pins",
    [
        {"items": [{"id": k, "type": "session", "position": p} for k, p in (("b", 2), ("a", "1"))]},
        [{"id": "a", "type": "session", "sortOrder": None}, {"id": "n", "type": "note"}],
        {"a": {"type": "session"}, "b": {"type": "session", "expiresAt": "2020-01-01"}},
        '\ufeff{"items": [{"ID": "a", "Type": "session"},],} // mine',
    ],
)
def test_the_cached_pins_follow_their_file(store, pins):
    store.pins.pin("session", "z")
    assert store.catalog.pinned_ids() == ["z"]
    put(store.data_dir / "pinned.json", pins)
    assert store.catalog.pinned_ids() == store.pins.ids("session")
    assert store.catalog.pinned_ids()[0] == "a"


def test_a_session_that_goes_before_the_watcher_has_seen_its_new_source_is_dropped(store, home):
    chat(home / "c", "s1", "hello")
    with closing(store.follow(threading.Event())) as batches:
        next(batches)
        store.sources.add("construct", home / "c")
        assert len(store.sessions.list()) == 1
        shutil.rmtree(home / "c")
        next(batches)
        assert store.sessions.list() == []


def test_any_text_serves_as_an_address_or_a_fingerprint(store):
    marks = {"db\0one": "1\0a", "db\0two": "1\0b", '"quoted"': 2**63 - 1, "\udcff🦭\n": "7"}

    class Odd(SessionSource):
        def changes(self, since, paths=None):
            return self.compare(since, marks)

        def read(self, address, cursor=None):
            raise AssertionError("a scan reads nothing")

    origin = Origin.of("odd", Odd(store.data_dir, print))
    tracker = Tracker(store.catalog.database, lambda: [origin])
    tracker.scan()
    assert tracker.recorded(origin) == marks
