import random
import shutil
import signal
import subprocess
import sys

import pytest

from mindpane_store.activity.search import documents, index_writer, ranking, shard_writer
from support.files import snapshot
from support.indexing import found, ranked, settle
from support.logs import chat

FULL = 1000
SIZES = {"FULL": FULL, "TAKES_CHANGES_BELOW": FULL // 10}


@pytest.fixture
def small_shards(monkeypatch):
    for name, size in SIZES.items():
        monkeypatch.setattr(shard_writer, name, size)
    monkeypatch.setattr(index_writer, "_SMALL", (FULL // 4, FULL // 2))
    monkeypatch.setattr(ranking, "_WORTH_THREADS", 2)
    monkeypatch.setattr(documents, "CHUNK", FULL // 2)


def shards(store):
    return sorted((store.catalog.database.directory / "shards").iterdir())


def write(store, **sessions):
    for name, texts in sessions.items():
        chat(store.data_dir, name, "Hello", *([texts] if isinstance(texts, str) else texts))
    settle(store)
    store.search.refresh()


def filler(size):
    return "lorem " * (size // 6)


def test_a_long_session_is_found_across_shards(store, small_shards):
    write(store, long=["walrus", filler(3 * FULL), "narwhal"], other=["walrus", filler(FULL)])
    assert len(shards(store)) >= 3
    assert found(store, "lorem") == found(store, "walrus") == ["long", "other"]
    assert found(store, "walrus narwhal") == ["long"]
    write(store, long="seal")
    assert (found(store, "lorem"), found(store, "narwhal")) == (["other"], [])


@pytest.mark.parametrize("text", ["walrus", '"grey walrus"', "walr", "grey walrus"])
def test_the_order_does_not_depend_on_the_shard(store, small_shards, text):
    def said(times):
        return "grey walrus " * times + "lorem ipsum " * (5 - times)

    write(store, once=said(1), **{f"s{number}": said(0) for number in range(6)})
    write(store, thrice=said(3))
    assert len(shards(store)) == 2
    assert ranked(store, text) == ["thrice", "once"]


def test_a_small_change_leaves_full_shards_as_they_are(store, small_shards):
    write(store, **{name: filler(FULL // 3) for name in "abc"})
    (full,) = shards(store)
    before = snapshot(full)
    for number in range(10):
        write(store, talk=f"walrus{number}")
    assert snapshot(full) == before
    assert len(shards(store)) == 2
    assert (found(store, "walrus9"), found(store, "walrus8")) == (["talk"], [])


def test_small_shards_do_not_pile_up(store, small_shards):
    names = [f"s{number:02}" for number in range(20)]
    for name in names:
        write(store, **{name: filler(FULL // 8)})
        assert len(shards(store)) <= 10
    assert found(store, "lorem") == names


def test_the_smallest_shards_are_copied_without_a_larger_one(store, small_shards):
    write(store, larger=filler(FULL // 3))
    (larger,) = shards(store)
    for number in range(8):
        write(store, **{f"s{number}": filler(FULL // 9)})
    assert larger in shards(store)
    assert len(shards(store)) == 2
    assert len(found(store, "lorem")) == 9


def test_a_shard_goes_with_its_last_file(store, small_shards):
    write(store, a=filler(FULL // 3))
    write(store, b=filler(FULL // 3))
    store.sessions.delete("a")
    assert found(store, "lorem") == ["b"]
    assert len(shards(store)) == 1


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_lost_shard_costs_only_its_files(store, small_shards, parsed, lost):
    words = [f"word{letter}" for letter in "abcdefg"]
    write(store, short=filler(FULL // 3))
    write(store, long=[f"{word} {filler(FULL // 2 - 20)}" for word in words])
    parsed.clear()
    shutil.rmtree(shards(store)[lost])
    assert [found(store, f'"{word}"') for word in words] == [["long"]] * len(words)
    assert parsed == ["long.json"]


def test_a_killed_build_goes_on_from_its_last_shard(store, small_shards, parsed):
    names = [f"s{number:02}" for number in range(12)]
    for name in names:
        chat(store.data_dir, name, filler(FULL // 3 + 10))
    settle(store)
    script = f"""
import os
from mindpane_store import Store
from mindpane_store.activity.search import shard_writer
vars(shard_writer).update({SIZES})
Store().search.refresh(lambda done, total: done == 10 and os.kill(os.getpid(), 9))
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    store.sessions.list()
    parsed.clear()
    assert found(store, "lorem") == names
    assert len(parsed) == 3


def test_any_run_of_changes_and_losses_gives_right_results(store, small_shards):
    chance, said = random.Random(1), {}
    for _ in range(40):
        name, word = f"s{chance.randrange(8)}", chance.choice(["walrus", "narwhal"])
        if name in said and chance.random() < 0.2:
            store.sessions.delete(name)
            del said[name]
        else:
            said[name] = word
            write(store, **{name: [word, filler(chance.choice([20, 150, 2 * FULL])), "seal"]})
        if said and chance.random() < 0.2:
            shutil.rmtree(chance.choice(shards(store)))
        assert found(store, f"{word} seal") == sorted(n for n in said if said[n] == word)


@pytest.mark.parametrize("event", ["nothing", "another process's change", "the cache's removal"])
def test_queries_without_a_refresh_stay_right(store, small_shards, event):
    names = [f"s{number:02}" for number in range(12)]
    write(store, **dict.fromkeys(names, filler(FULL // 3)))
    assert len(shards(store)) >= 3
    if event == "another process's change":
        chat(store.data_dir, "s00", "walrus")
        names = names[1:]
        assert found(store, "lorem") == names
    elif event == "the cache's removal":
        shutil.rmtree(store.catalog.database.root)
    for _ in range(10):
        assert sorted(hit.id for hit in store.search.query("lorem", refresh=False)) == names
    assert store.catalog.database.root.exists() == (event != "the cache's removal")
