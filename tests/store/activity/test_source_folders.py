"""Finding the agents' folders, having several of one kind, and resuming from them."""

import json
import re
import shutil
import sys

import pytest

from mindpane_store import InvalidValueError, NotFoundError
from support import agent_logs as logs
from support.files import put
from support.indexing import found
from support.logs import claude_log

MAC = "Library/Application Support"
PLACES = [
    ("pi", logs.pi, ".pi/agent", "PI_CODING_AGENT_DIR", ""),
    ("qwen", logs.qwen, ".qwen", "QWEN_HOME", ""),
    ("copilot", logs.copilot, ".copilot", "COPILOT_HOME", ""),
    ("droid", logs.droid, ".factory", "FACTORY_HOME_OVERRIDE", ".factory"),
    ("kimi", logs.kimi, ".kimi-code", "KIMI_CODE_HOME", ""),
    ("openclaw", logs.openclaw, ".openclaw", "OPENCLAW_STATE_DIR", ""),
    ("opencode", logs.opencode, ".local/share/opencode", "XDG_DATA_HOME", "opencode"),
    ("cursor", logs.cursor, ".cursor", "CURSOR_DATA_DIR", ""),
    ("cursor", logs.cursor, ".cursor", "CURSOR_CONFIG_DIR", ""),
    ("cursor", logs.cursor_editor, f"{MAC}/Cursor/User", "XDG_CONFIG_HOME", "Cursor/User"),
    ("goose", logs.goose, ".local/share/goose", "GOOSE_PATH_ROOT", "data"),
    ("hermes", logs.hermes, ".hermes", "HERMES_HOME", ""),
    ("zed", logs.zed, f"{MAC}/Zed", "XDG_DATA_HOME", "zed"),
    ("cline", logs.cline, ".cline/data", "CLINE_DIR", "data"),
    ("roo", logs.task, ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline", "", ""),
]


def test_all_that_is_found_is_added(store, home, cli):
    assert "Found nothing" in cli("sources", "add", "--all").stderr
    for number, (_, write, usual, *_) in enumerate(PLACES):
        write(home / usual, f"s{number}", 0, "walrus")
    put(store.project_dir / ".aider.chat.history.md", "#### walrus  \n")
    added = json.loads(cli("sources", "add", "--all", "--json").stdout)
    assert [source["kind"] for source in added] == sorted(
        [k for k, _ in {(p[0], p[2]) for p in PLACES}] + ["aider"]
    )
    assert len(found(store, "walrus")) == len(PLACES) + 1
    assert store.sources.detected() == store.health() == []
    assert "either --all or" in cli("sources", "add", status=2).stderr


@pytest.mark.parametrize("place", [p for p in PLACES if p[3]], ids=lambda place: place[3])
def test_a_variable_moves_a_folder(store, tmp_path, monkeypatch, place):
    kind, write, _, variable, within = place
    write(tmp_path / "moved" / within, "s1", 0, "walrus")
    assert store.sources.detected() == []
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    assert [source[:2] for source in store.sources.detected()] == [
        (kind, tmp_path / "moved" / within)
    ]


def test_a_session_in_two_folders_is_listed_once_at_its_newest(store, home, tmp_path):
    for name in ("both", "here"):
        claude_log(home, name, "walrus")
    for name, *more in (("both", "narwhal"), ("there",)):
        claude_log(tmp_path / "laptop", name, "walrus", *more)
    store.sources.add("claude")
    store.sources.add("claude", tmp_path / "laptop/.claude")
    store.sources.add("claude", home / ".claude")
    assert sorted(row.id for row in store.sessions.list()) == found(store, "walrus")
    assert (found(store, "walrus"), store.sessions.count()) == (["both", "here", "there"], 3)
    assert store.sessions.get(store.sessions.resolve("bo")).message_count == 2
    assert [status.sessions for status in store.sources.status()] == [2, 2]
    with pytest.raises(NotFoundError, match="not a folder of claude"):
        store.sources.remove("claude", tmp_path)
    store.sources.remove("claude", tmp_path / "laptop/.claude")
    assert (found(store, "walrus"), found(store, "narwhal")) == (["both", "here"], [])


def test_two_machines_may_give_one_short_id_to_different_sessions(store, tmp_path):
    for hour, name in enumerate(("desk", "laptop")):
        logs.goose(tmp_path / name, "20260301_1", 0, name, {"created_at": logs.SECONDS + hour})
        store.sources.add("goose", tmp_path / name)
    assert sorted(row.title for row in store.sessions.list()) == ["desk", "laptop"]


def test_a_session_that_was_moved_into_the_database_is_listed_once(store, tmp_path):
    for write, count in ((logs.opencode_files, 1), (logs.opencode, 2)):
        for n in range(count):
            write(tmp_path / "opencode", "s1", n, "walrus")
    store.sources.add("opencode", tmp_path / "opencode")
    assert [(row.id, row.message_count) for row in store.sessions.list()] == [("s1", 2)]


def test_logs_with_one_file_name_are_kept_apart_from_each_folder(store, tmp_path):
    for folder, name in (("a", "s1"), ("a", "s2"), ("b", "s1"), ("b", "s3")):
        logs.copilot(tmp_path / folder, name, 0, "walrus")
        store.sources.add("copilot", tmp_path / folder)
    store.sources.set_keep_copies("copilot")
    assert (store.sources.keep_copies(), store.sources.keep_copies()) == (3, 0)
    for gone in ("a/session-state/s1", "b/session-state/s3"):
        shutil.rmtree(tmp_path / gone)
    assert found(store, "walrus") == ["s1", "s2", "s3"]
    assert sum(status.kept_only for status in store.sources.status()) == 1


def test_copies_of_a_database_are_not_promised(store, tmp_path):
    store.sources.add("zed", logs.zed(tmp_path / "zed", "s1", 0, "walrus").parent)
    with pytest.raises(InvalidValueError, match="Back up its folder"):
        store.sources.set_keep_copies("zed")


def test_a_session_resumes_from_the_folder_that_holds_it(store, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: sys.executable)
    monkeypatch.setattr(logs, "PROJECT", str(store.project_dir))
    for name in ("work", "play"):
        store.sources.add(
            "opencode", logs.opencode(tmp_path / name / "opencode", name, 0, "x").parent
        )
    log = logs.pi(tmp_path / "pi", "p1", 0, "x")
    logs.openclaw_database(tmp_path / "openclaw", "o1", 0, "x")
    logs.hermes(tmp_path / "hermes/profiles/coder", "h1", 0, "x")
    logs.cursor_editor(tmp_path / "cursor", "c1", 0, "x")
    for kind in ("pi", "openclaw", "hermes", "cursor"):
        store.sources.add(kind, tmp_path / kind)
    rows = [row for row in store.sessions.list() if store.sources.can_resume(row)]
    commands = {row.id: store.sources.resume_command(row) for row in rows}
    assert {name: command.arguments[1:] for name, command in commands.items()} == {
        "work": ["--session", "work"],
        "play": ["--session", "play"],
        "p1": ["--session", str(log)],
        "o1": ["chat", "--session", "agent:main:main"],
        "h1": ["--profile", "coder", "--resume", "h1"],
    }
    assert commands["play"][1:] == (store.project_dir, {"XDG_DATA_HOME": str(tmp_path / "play")})


def test_doctor_counts_unknown_records(store, home):
    logs.append(logs.pi(home / ".pi/agent", "s1", 0, "x"), {"type": "hologram"}, {"type": "label"})
    store.sources.add("pi")
    assert [(f.path, f.problem) for f in store.health()] == [
        (home / ".pi/agent", "pi has 1 unknown record")
    ]


def test_an_agent_that_is_not_a_source_is_never_imported(store, home, cli, monkeypatch):
    logs.pi(home / ".pi/agent", "s1", 0, "walrus")
    store.sources.add("pi")
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    imported = re.findall(
        r"import 'mindpane_store.agents.(\w+).sessions'", cli("search", "walrus").stderr
    )
    assert imported == ["pi"]
