import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mindpane_store import BrokenFileError, InvalidValueError
from mindpane_store.state.sessions.presence import held_open, open_now
from support.files import put, snapshot

HOLDER = """
import sys
from mindpane_store import Store
from mindpane_store.state.sessions.presence import held_open
with held_open(Store(), "old"):
    print("open", flush=True)
    sys.stdin.read()
"""


def aged(store, session_id, days, folder="sessions", **fields):
    then = time.time() - days * 86_400
    messages = [{"role": "user", "content": session_id, "timestamp": then}]
    session = {"id": session_id, "messages": messages, "created_at": then, "updated_at": then}
    return put(store.data_dir / folder / f"{session_id}.json", session | fields)


def ids(sessions):
    return [session.id for session in sessions]


def test_each_policy_previews_its_own_sessions_and_changes_nothing(store):
    for days in (0.5, 2, 8, 400):
        aged(store, f"d{days}", days)
    before = snapshot(store.data_dir, internal=True)
    counts = [len(store.archive.preview(policy)) for policy in ("24h", "7D", "30d", "never", None)]
    assert counts == [3, 2, 1, 0, 0]
    assert len(store.archive.preview("30d", datetime.now(UTC) + timedelta(days=29))) == 3
    assert store.archive.apply() == []
    assert snapshot(store.data_dir, internal=True) == before
    with pytest.raises(InvalidValueError, match="24h, 7d, 30d, never"):
        store.archive.preview("1y")


def test_an_archived_session_keeps_its_bytes_and_can_be_read_and_resumed(store):
    content = aged(store, "old", 8).read_bytes()
    store.settings.set("sessions.archivePolicy", "7d")
    assert ids(store.archive.apply()) == ids(store.sessions.list(archived=True)) == ["old"]
    assert snapshot(store.data_dir / "sessions") == {"archive/old.json": content}
    assert store.sessions.list() == [] and store.sessions.get("old").archived
    store.sessions.append("old", "user", "again")
    assert store.archive.apply() == []
    assert [session.message_count for session in store.sessions.list()] == [2]


def test_the_projects_sessions_go_to_the_projects_archive(store):
    header = '{"_session": true, "id": "p", "createdAt": "2020-01-01T00:00:00Z"}\n'
    put(store.project_folder.root / "sessions/p.jsonl", header)
    store.archive.apply("30d")
    assert [*snapshot(store.project_folder.root)] == ["sessions/archive/p.jsonl"]


def test_pinned_and_open_sessions_are_spared(store):
    for name in ("pinned", "open", "idle"):
        aged(store, name, 9)
    aged(store, "flagged", 9, metadata={"pinned": True})
    store.pins.pin("session", "pinned")
    with held_open(store, "open"):
        with held_open(store, "open"):
            pass
        assert ids(store.archive.apply("7d")) == ["idle"]
    assert ids(store.archive.apply("7d")) == ["open"]


def test_nothing_moves_while_the_pins_cannot_be_read(store):
    path = aged(store, "old", 9)
    put(store.pins.path, '{"items": [{"id": "old"')
    with pytest.raises(BrokenFileError, match=r"pinned\.json"):
        store.archive.apply("7d")
    assert path.exists()


def test_a_session_used_after_it_was_listed_stays(store, monkeypatch):
    for name in ("written", "pinned"):
        aged(store, name, 9)
    listed = store.catalog.sessions

    def list_then_use(filters):
        found = listed(filters)
        store.sessions.append("written", "user", "hello")
        store.pins.pin("session", "pinned")
        return found

    monkeypatch.setattr(store.catalog, "sessions", list_then_use)
    assert store.archive.apply("7d") == []


def test_a_namesake_in_the_archive_and_a_relative_link_are_left_alone(store, warnings):
    aged(store, "twin", 9)
    aged(store, "twin", 20, "sessions/archive")
    aged(store, "linked", 9, "elsewhere")
    (store.data_dir / "sessions/linked.json").symlink_to("../elsewhere/linked.json")
    before = snapshot(store.data_dir)
    assert store.archive.apply("7d") == []
    assert snapshot(store.data_dir) == before
    assert "already exists" in warnings[0]


def test_a_session_is_open_for_as_long_as_another_process_lives(store):
    aged(store, "old", 9)
    before = snapshot(store.data_dir, internal=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as holder:
        assert holder.stdout.readline() == b"open\n"
        assert store.archive.apply("7d") == []
        assert snapshot(store.data_dir, internal=True) == before
        holder.kill()
    assert ids(store.archive.apply("7d")) == ["old"]
    marks = store.state_folder.root / "open-sessions"
    with held_open(store, "another"):
        assert snapshot(marks)
    assert [Path(name).parent.name for name in snapshot(marks.parent)] == ["known-folders"]


def test_a_mark_can_be_left_on_another_thread(store):
    mark = held_open(store, "s")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(mark.__enter__).result()
    assert open_now(store)("s") and not open_now(store)("t")
    mark.__exit__(None, None, None)
    assert not open_now(store)("s")


def test_a_mark_that_cannot_be_made_is_only_a_warning(store, warnings):
    put(store.state_folder.root, "a file in the way")
    with held_open(store, "s"):
        assert "mark the session as open" in warnings[0]
