"""History outlives its agent's clean-up, by default and with no daemon."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time

import pytest

from mindpane_store import ConflictError, NotFoundError
from mindpane_store.activity.sources import keeper
from support import agent_logs
from support.files import put
from support.logs import claude_log
from support.projects import claude_folder

DAY = 86400


def aged(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


def listed(store):
    return sorted(row.id for row in store.sessions.list())


def copies(store):
    return sorted(p.name.partition(".")[0] for p in store.data_dir.glob("kept/**/*.zst"))


def test_a_read_copies_every_log_unless_keeping_was_declined(store, home):
    log = claude_log(home, "c1", "hello")
    store.sources.add("claude", keep=False)
    store.sources.add("claude")
    assert (listed(store), copies(store)) == (["c1"], [])
    store.sources.remove("claude")
    store.sources.add("claude")
    assert "keepCopies" not in store.sources.grants_path.read_text()  # As the release left it.
    assert listed(store) == ["c1"]
    later = claude_log(home, "c2", "later")
    assert store.search.query("later")
    log.unlink(), later.unlink()
    assert listed(store) == ["c1", "c2"]


def test_an_agents_note_is_not_kept_as_a_session(store, home):
    claude_log(home, "c1", "hello")
    store.sources.add("claude")
    listed(store)
    put(claude_folder(home, store.project_dir) / "memory/MEMORY.md", "A walrus")
    assert store.search.recall("walrus") and (listed(store), copies(store)) == (["c1"], ["c1"])


def test_the_next_command_does_not_pay_for_a_backlog_of_copies(store, home, monkeypatch):
    monkeypatch.setattr(keeper, "_SPARE_SECONDS", 0)
    for number in range(20):
        aged(claude_log(home, f"new{number}", "hello"), 3)
    # A log that was written a moment ago would count as changed at the next scan too.
    monkeypatch.setattr("mindpane_store.files.fingerprints._TICK_NS", 0)
    monkeypatch.setattr("mindpane_store.files.fingerprints._COARSE_TICK_NS", 0)
    store.sources.add("claude")
    listed(store)
    first = copies(store)
    listed(store)
    assert 0 < len(first) < 20 and copies(store) == first


def test_logs_near_their_end_are_copied_however_little_time_there_is(store, home, monkeypatch):
    monkeypatch.setattr(keeper, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(keeper, "_SPARE_SECONDS", 0)
    put(home / ".claude/settings.json", '{"cleanupPeriodDays": 14}')
    for number in range(20):
        aged(claude_log(home, f"old{number}", "hello"), 5)
        aged(claude_log(home, f"new{number}", "hello"), 3)
    store.sources.add("claude")
    listed(store)
    assert sum(name.startswith("old") for name in copies(store)) == 20
    assert len(copies(store)) < 40
    listed(store), listed(store)
    assert len(copies(store)) == 40


def test_a_log_in_use_is_copied_again_once_it_rests(store, home, monkeypatch):
    claude_log(home, "c1", "one")
    store.sources.add("claude")
    listed(store)
    log = claude_log(home, "c1", "one", "two", "three")
    listed(store)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 21 * DAY)
    listed(store)
    log.unlink()
    assert len(store.sessions.get("c1").messages) == 3


def test_adding_says_what_is_kept_and_git_and_daily_backups_leave_it_out(store, home, cli):
    claude_log(home, "c1", "hello")
    put(home / ".claude/settings.json", '{"cleanupPeriodDays": 90}')
    told = cli("sources", "add", "claude").stderr
    assert "after 90 days" in told and " B)" in told and copies(store) == ["c1"]
    assert (store.data_dir / "kept").stat().st_mode & 0o777 == 0o700
    subprocess.run(["git", "init", "-q"], cwd=store.data_dir, check=True)
    assert b"kept" not in subprocess.check_output(["git", "status", "-s"], cwd=store.data_dir)
    store.soul.write("Be brief.")
    for backup, holds in ((store.backups.daily(), False), (store.backups.create(), True)):
        with tarfile.open(backup.path) as archive:
            assert any(name.endswith(".zst") for name in archive.getnames()) == holds
    assert not json.loads(cli("sources", "add", "claude", "--no-keep", "--json").stdout)[
        "keep_copies"
    ]


def test_resuming_puts_a_log_back_with_its_subagents_undoably(store, home, cli, monkeypatch):
    log = claude_log(home, "c1", "walrus", cwd=str(home))
    run = put(log.with_suffix("") / "subagents/agent-a.jsonl", log.read_text())
    before = log.read_bytes()
    store.sources.add("claude")
    listed(store)
    shutil.rmtree(log.parent)
    (row,) = store.sessions.list()
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(NotFoundError, match="not on your PATH"):
        store.sources.resume_command(row)
    assert not log.exists()
    monkeypatch.setattr(shutil, "which", lambda name: sys.executable)
    assert store.sources.resume_command(row).arguments[1:] == ["--resume", "c1"]
    assert log.read_bytes() == run.read_bytes() == before
    assert log.stat().st_mode & 0o777 == 0o600
    assert [row.path for row in store.sessions.list()] == [str(log)]
    record = next(store.changes.log.newest_first())
    assert "walrus" not in repr(record)
    log.write_bytes(before + b"{}\n")
    with pytest.raises(ConflictError):
        store.changes.undo(record)
    log.write_bytes(before)
    assert "put back" in cli("history").stdout
    cli("undo")
    assert not log.parent.exists() and listed(store) == ["c1"]


def test_a_deleted_copy_is_not_made_again(store, home, cli):
    log = claude_log(home, "c1", "one")
    put(log.with_suffix("") / "subagents/agent-a.jsonl", log.read_text())
    claude_log(home, "c2", "other")
    cli("sources", "add", "claude")
    assert "2 copies" in cli("sources", "delete-copy", "c1").stderr
    aged(claude_log(home, "c1", "one", "two"), 25)
    store.sources.keep_copies()
    assert (listed(store), copies(store)) == (["c1", "c2"], ["c2"])


def test_keep_says_that_a_database_is_not_copied(tmp_path, cli):
    agent_logs.cursor_editor(tmp_path / "cursor", "c1", 0, "x")
    cli("sources", "add", "cursor", str(tmp_path / "cursor"))
    assert "database are not copied (1)" in cli("sources", "keep", "cursor").stderr
