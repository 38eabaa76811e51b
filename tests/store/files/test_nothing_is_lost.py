"""Odd file times, writers that take no lock, and damaged history."""

import os
import subprocess
import sys
from contextlib import suppress
from unittest import mock

import pytest

from mindpane_store import StoreError
from mindpane_store.care.doctor.finding import repair_all
from support.files import put


def contents(store, path):
    return [store.history.content(path, v.number) for v in store.history.versions(path)][::-1]


@pytest.mark.parametrize("seconds", [-86400 * 365, -1, 0, 2**33])
def test_no_file_time_costs_a_version(store, cli, seconds):
    store.memory.write("first\n")
    os.utime(put(store.memory.path, "by hand\n"), (seconds, seconds))
    assert "outside edit" in cli("history", "memory.md").stdout
    cli("memory", "set", "last")
    assert contents(store, store.memory.path)[:2] == [b"first\n", b"by hand\n"]
    assert store.health() == []


def test_a_write_is_refused_if_history_cannot_take_the_old_bytes(store):
    path = put(store.memory.path, "by hand\n")
    put(store.project_folder.internal / "history", "a file in the way")
    with pytest.raises(StoreError, match="cannot keep the old version"):
        store.memory.write("new\n")
    assert path.read_text() == "by hand\n"


def just_before_the_rename(path, mode, text):
    def replace(source, target, real=os.replace):
        if target == path:
            with open(path, mode) as file:
                file.write(text)
        real(source, target)

    return mock.patch.object(os, "replace", replace)


@pytest.mark.parametrize("ours", ["one\nours\n", "one\nours"])
def test_a_line_appended_just_before_the_rename_is_merged(store, warnings, ours):
    store.context.write("one\n")
    with just_before_the_rename(store.context.path, "a", "theirs\n"):
        store.context.write(ours)
    assert (store.context.read(), warnings) == ("one\nours\ntheirs\n", [])


def test_a_save_in_place_just_before_the_rename_is_kept_in_history(store, warnings):
    store.context.write("one\n")
    with just_before_the_rename(store.context.path, "w", "rewritten\n"):
        store.context.write("ours\n")
    assert contents(store, store.context.path) == [b"one\n", b"rewritten\n", b"ours\n"]
    assert "It is in `mindpane history`" in warnings[0]


def test_every_flipped_byte_that_costs_a_version_is_reported(store):
    for number in range(3):
        store.soul.write(f"version {number}\n")
    log = store.data_folder.journal(store.soul.path).log
    good, wanted, reported = log.read_bytes(), contents(store, store.soul.path), 0
    for at in range(0, len(good), 3):
        log.unlink()
        log.write_bytes(good[:at] + bytes([good[at] ^ 0x20]) + good[at + 1 :])
        store.data_folder._journals.cache_clear()
        found = None
        with suppress(StoreError):
            found = [store.history.content(store.soul.path, number) for number in (1, 2, 3)]
        if found != wanted:
            assert [finding.path for finding in store.health()] == [log], at
            reported += 1
    assert reported > 50


def test_doctor_says_which_versions_are_left_and_keeps_them(store):
    for number in range(1, 4):
        store.soul.write(f"version {number}\n")
    log = store.data_folder.journal(store.soul.path).log
    damaged = log.read_bytes()[:-2] + b"!!"
    log.write_bytes(damaged)
    store.soul.write("version 5\n")
    (finding,) = store.health()
    assert (
        finding.problem == "the history of SOUL.md is damaged; versions 1-2, 4-5 can still be read"
    )
    list(repair_all([finding]))
    assert store.health() == []
    assert contents(store, store.soul.path) == [b"version %d\n" % n for n in (1, 2, 3, 5)]
    (kept,) = (store.data_folder.internal / "broken").iterdir()
    assert kept.read_bytes().startswith(damaged)


def test_listing_and_search_import_no_heavy_library(store):
    store.sessions.append("s1", "user", "walrus")
    store.memory.write("A walrus, café\n")
    store.sessions.pin("s1")
    store.search.refresh()
    script = """import sys, mindpane_store
store = mindpane_store.Store()
assert len(store.sessions.list()) == 1 and len(store.search.query("walrus")) == 2
print(*{"pydantic", "filelock", "pyjson5", "zstandard"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
