import os
import queue
import shutil
import threading

import pytest
import zstandard

from mindpane_store import InvalidValueError, NotFoundError, ReadOnlyError, Store
from support.files import put, snapshot
from support.logs import chat, claude_log, codex_log, codex_message, lines

KEY = "sk-ant-api03-Zq9xW7vU5tS3rQ1pO0nMlK"


def ids(rows):
    return sorted(row.id for row in rows)


@pytest.fixture
def log(store, home):
    path = claude_log(home, "c1", "How do refunds work?", f"Call the gateway with {KEY} first.")
    store.sources.add("claude")
    return path


def test_nothing_is_read_until_it_is_added(store, home):
    claude_log(home, "c1", "refunds")
    assert [(s.kind, s.path) for s in store.sources.detected()] == [("claude", home / ".claude")]
    assert store.sessions.list() == store.search.query("refunds") == []
    store.sources.add("claude", keep=False)
    assert ids(store.search.query("refunds")) == ["c1"]
    assert store.sources.detected() == []
    assert not store.data_dir.exists()


def test_removing_a_source_leaves_none_of_its_text_in_the_cache(store, home, log):
    store.search.query("refunds")
    store.sources.remove("claude")
    assert store.sessions.list() == store.search.query("refunds") == []
    assert not any(b"refunds" in data for data in snapshot(home / ".cache").values())
    assert log.exists()


def test_a_copy_of_the_data_folder_grants_nothing(store, log, tmp_path):
    store.sources.share("claude")
    store.sessions.append("own", "user", "hello")
    shutil.copytree(store.data_dir, tmp_path / "clone")
    assert Store(tmp_path / "clone").sources.list() == []


def test_bad_sources_are_refused(store, tmp_path):
    store.sessions.append("own", "user", "hello")
    with pytest.raises(InvalidValueError, match="Use one of aider"):
        store.sources.add("../x", tmp_path)
    with pytest.raises(NotFoundError, match="no such folder"):
        store.sources.add("codex")
    with pytest.raises(InvalidValueError, match="no usual folder"):
        store.sources.add("construct")
    with pytest.raises(InvalidValueError, match="own data folder"):
        store.sources.add("polyclaw", store.data_dir)
    assert store.sources.list() == []


def test_a_folder_that_cannot_be_read_is_reported(store, home, log, warnings):
    (home / ".claude/projects/loop").symlink_to("loop")
    assert ids(store.sessions.list()) == ["c1"]
    assert "loop: cannot list the folder" in warnings[-1]
    shutil.rmtree(home / ".claude")
    assert "folder is missing" in next(store.sources.status()).problems[0]


def test_a_sources_session_can_be_used_but_not_changed(store, home, log):
    sessions, before = store.sessions, snapshot(home / ".claude", internal=True)
    for change in (
        lambda: sessions.delete("c1"),
        lambda: sessions.append("c1", "user", "x"),
    ):
        with pytest.raises(ReadOnlyError, match="Fork it"):
            change()
    sessions.rename("c1", "Refunds")
    sessions.pin(sessions.resolve("c"))
    assert sessions.list()[0].pinned
    assert "How do refunds work?" in sessions.export("c1")
    copy = sessions.fork("c1")
    sessions.append(copy, "user", "And then?")
    assert (sessions.get(copy).source, sessions.get(copy).message_count) == ("mindpane", 3)
    assert snapshot(home / ".claude", internal=True) == before


def test_equal_ids_stay_apart(store, home, log):
    chat(store.data_dir, "c1", "ours")
    chat(home / ".polyclaw", "c1", "theirs")
    store.sources.add("polyclaw")
    found = {row.id: store.sessions.get(row.id).source for row in store.sessions.list()}
    assert found == {"c1": "mindpane", "c1~2": "claude", "c1~3": "polyclaw"}


def test_models_see_a_source_only_while_it_is_shared(store, log, tmp_path):
    def seen():
        return ids(store.sources.shared_sessions()), ids(store.search.query("", shared_only=True))

    assert seen() == ([], [])
    assert store.search.query("refunds", shared_only=True) == []
    with pytest.raises(NotFoundError):
        store.sources.shared_session("c1")
    store.sources.share("claude", all_projects=True)
    assert seen() == (["c1"], ["c1"])
    shutil.copytree(log.parent, tmp_path / "elsewhere")
    store.sources.add("claude", tmp_path / "elsewhere")
    assert seen() == ([], [])


def test_shared_text_is_redacted_and_secrets_cannot_be_searched_for(store, home, log):
    claude_log(home, "c2", f"{'My gateway key, which I keep losing, is:':<44}{KEY}")
    store.sources.share("claude", all_projects=True)
    hits = store.search.query("gateway", shared_only=True)
    sessions = [store.sources.shared_session(name) for name in ("c1", "c2")]
    shown = str([item.as_json() for item in [*hits, *sessions, *store.sources.shared_sessions()]])
    assert len(hits) == 2
    assert "[redacted]" in shown
    assert "sk-ant" not in shown
    assert ids(store.search.query("Zq9xW")) == ["c1", "c2"]
    assert store.search.query("Zq9xW", shared_only=True) == []


def test_a_kept_copy_outlives_its_log(store, log):
    original = log.read_bytes()
    store.sources.set_keep_copies("claude", False)
    assert store.sources.keep_copies() == 0
    store.sources.set_keep_copies("claude")
    assert (store.sources.keep_copies(), store.sources.keep_copies()) == (1, 0)
    assert ids(store.sessions.list()) == ["c1"]
    log.unlink()
    assert ids(store.search.query("refunds")) == ids(store.sessions.list(source="claude")) == ["c1"]
    copy = store.sessions.get("c1").path
    assert copy.is_relative_to(store.data_dir)
    assert copy.stat().st_mode & 0o777 == 0o600
    assert zstandard.decompress(copy.read_bytes(), len(original)) == original


def test_a_copy_follows_its_log_and_survives_a_cut(store, home, log):
    store.sources.set_keep_copies("claude")
    for texts in (["one"], ["one", "two", "three"], ["one"]):
        os.utime(claude_log(home, "c1", *texts), (len(texts), len(texts)))
        assert store.sources.keep_copies() == 1
    copies = snapshot(store.sources.copies_dir("claude")).values()
    assert sorted(zstandard.decompress(c, 9999).count(b"\n") for c in copies) == [1, 3]


def test_a_kept_codex_log_keeps_its_name_and_is_not_doubled_by_a_move(store, home):
    log = codex_log(home, "x1", codex_message("user", "hello"))
    put(home / ".codex/session_index.jsonl", lines({"id": "x1", "thread_name": "Named"}))
    store.sources.add("codex")
    store.sources.set_keep_copies("codex")
    store.sources.keep_copies()
    os.renames(log, home / ".codex/archived_sessions" / log.name)
    store.sources.keep_copies()
    assert [hit.title for hit in store.search.query("hello")] == ["Named"]
    shutil.rmtree(home / ".codex")
    assert [hit.title for hit in store.search.query("hello")] == ["Named"]


def test_resume_runs_the_tool_in_the_project(store, home, tmp_path, monkeypatch):
    put(tmp_path / "bin/claude", '#!/bin/sh\necho "$@" > ran\nexit 3\n').chmod(0o755)
    for name in ("c1", "--dangerous"):
        claude_log(home, name, "hello", cwd=str(home))
    store.sources.add("claude")
    rows = {row.id: row for row in store.sessions.list()}
    monkeypatch.setenv("PATH", str(tmp_path / "nowhere"))
    with pytest.raises(NotFoundError, match="not on your PATH"):
        store.sources.resume_command(rows["c1"])
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert store.sources.resume_command(rows["c1"]).run() == 3
    assert (home / "ran").read_text() == "--resume c1\n"
    with pytest.raises(InvalidValueError, match="not an id"):
        store.sources.resume_command(rows["--dangerous"])


def test_the_watcher_follows_sources_and_new_folders(store, home):
    stop, seen = threading.Event(), queue.Queue()
    batches = store.follow(stop)
    thread = threading.Thread(target=lambda: [seen.put(c.path) for b in batches for c in b])

    def expect(path):
        while seen.get(timeout=60) != path:
            pass

    first = codex_log(home, "x1")
    next(batches)
    thread.start()
    try:
        store.sources.add("codex")
        expect(first)
        expect(later := codex_log(home, "x2", folder="sessions/2027/01/01"))
        later.unlink()
        expect(later)
        store.sources.remove("codex")
        expect(store.state_folder.root / "sources.json")
    finally:
        stop.set()
        thread.join()
