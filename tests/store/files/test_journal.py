import os
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindpane_store import StoreError
from mindpane_store.files import delta, journal
from mindpane_store.files.journal import Journal

BLOCKS = st.lists(st.integers(0, 30).map(lambda n: b"%d," % n * (n * 7 + 1)), max_size=30)


@given(BLOCKS, BLOCKS, BLOCKS, st.binary(max_size=20))
def test_a_delta_turns_the_old_bytes_into_the_new(start, shared, end, noise):
    old, new = b"".join(start + shared + end), noise.join([*end, b"".join(shared), *start])
    content = bytearray(old)
    delta.apply(content, delta.difference(old, new))
    assert content == new


@pytest.fixture
def log(tmp_path):
    return tmp_path / "history" / "file.log"


def text(number):
    return b"a steady start\n" * 50 + b"version %d\n" % number


def written(log, count):
    writer = Journal(log, "file")
    for number in range(1, count + 1):
        writer.keep(text(number))
    return writer


def test_absent_and_empty_are_different_versions(log):
    contents = [None, b"one", b"", None, b"two"]
    for content in contents:
        Journal(log, "file").add(content, "app")
    assert [Journal(log).content(number) for number in range(5)] == contents


def test_it_keeps_the_newest_versions_and_the_last_of_each_recent_day(log):
    writer, noon = Journal(log, "file"), time.time() // 86_400 * 86_400 - 43_200
    days_ago = {1: 40, 2: 10, 3: 10, 4: 5}
    for number in range(1, journal.COMPACT_AT + 1):
        when = noon - days_ago[number] * 86_400 if number in days_ago else noon
        writer.add(text(number), "app", when=when)
    reader = Journal(log)
    numbers = [version.number for version in reader.versions()]
    assert numbers == [3, 4, *range(201, 401)]
    assert [reader.content(number) for number in numbers] == list(map(text, numbers))


def test_a_large_file_that_changes_all_over_keeps_fewer_versions(log, monkeypatch):
    monkeypatch.setattr(journal, "MAX_CHANGE_BYTES", 10_000)
    writer, contents = Journal(log, "file"), [os.urandom(2000) for _ in range(20)]
    for content in contents:
        writer.add(content, "app")
    assert [writer.content(v.number) for v in writer.versions()] == contents[-10:]


def test_a_log_cut_anywhere_takes_new_versions(log):
    written(log, 3)
    whole = log.read_bytes()
    for length in range(0, len(whole), 7):
        log.write_bytes(whole[:length])
        Journal(log, "file").add(b"next", "app")
        *earlier, last = (Journal(log).content(v.number) for v in Journal(log).versions())
        assert (earlier, last) == ([text(1), text(2)][: len(earlier)], b"next")


def test_a_damaged_byte_never_gives_wrong_content_or_spoils_later_versions(log):
    written(log, 3)
    whole = log.read_bytes()
    for position in range(0, len(whole), 3):
        log.write_bytes(whole[:position] + b"\xff" + whole[position + 1 :])
        writer = Journal(log, "file")
        writer.keep(text(3))
        writer.add(text(4), "app")
        reader, readable = Journal(log), []
        for version in reader.versions():
            try:
                readable.append(reader.content(version.number))
            except StoreError as error:
                assert "is damaged" in str(error)
        assert readable[-2:] == [text(3), text(4)]
        assert set(readable) <= set(map(text, range(1, 5)))


def test_threads_that_read_do_not_disturb_the_writer(log):
    writer, stop = written(log, 1), threading.Event()

    def read():
        while not stop.is_set():
            writer.content(writer.versions()[-1].number)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        for number in range(2, 60):
            writer.add(text(number), "app")
    finally:
        stop.set()
        reader.join()
    assert [Journal(log).content(n) for n in range(1, 60)] == list(map(text, range(1, 60)))


def test_a_chats_appends_do_not_store_the_chat_again(store):
    store.sessions.append("chat", "user", os.urandom(100_000).hex())
    log = store.data_folder.journal(store.data_dir / "sessions/chat.json").log
    before = log.stat().st_size
    for number in range(20):
        store.sessions.append("chat", "user", f"message {number}")
    assert log.stat().st_size - before < 20 * 500


def test_a_key_too_long_for_a_note_is_still_recorded(store):
    store.storage.set("k" * 100_000, 1)
    assert [
        v.author for v in Journal(store.data_folder.journal(store.storage.path).log).versions()
    ][-1] == "library"
