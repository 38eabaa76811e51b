"""The everyday commands, as real processes."""

import json
import os
import subprocess
import sys
from datetime import datetime

import pytest
from click.shell_completion import ShellComplete

from mindpane.cli import root
from support.files import put


def test_ask_prints_the_reply_and_continues_a_session(cli, store, model):
    model.say("First reply")
    first = json.loads(cli("ask", "-", "--json", stdin="From stdin").stdout)
    assert first["reply"] == "First reply"
    assert (
        cli("--model", "other", "ask", "More", "--session", first["session_id"][:6]).stdout
        == "Fine.\n"
    )
    assert model.requests[-1]["model"] == "other"
    shown = json.loads(cli("sessions", "show", first["session_id"], "--json").stdout)
    assert [m["content"] for m in shown["messages"]] == [
        "From stdin",
        "First reply",
        "More",
        "Fine.",
    ]
    assert shown["messages"][0]["tool_calls"] == []
    assert datetime.fromisoformat(shown["messages"][0]["timestamp"]).tzinfo


def test_with_no_model_ask_explains_and_remember_still_works(cli, store):
    assert "MINDPANE_MODEL" in cli("ask", "Hello", status=1).stderr
    cli("ask", "Remember: be brief")
    assert "be brief" in cli("prompt").stdout
    assert "be brief" not in json.loads(cli("prompt", "--agent", "a", "--json").stdout)["system"]


def test_a_tool_runs_unattended_only_once_allowed(cli, store, model):
    for command in ("revoke", "allow"):
        cli("tools", command, "append_project_memory")
        model.say(calls=[("append_project_memory", {"text": command})])
        cli("ask", "Go")
    assert store.memory.read().endswith(": allow\n")
    assert "revoke" not in store.memory.read()
    cli("tools", "allow", "append_system_context", status=1)


def test_sessions_are_listed_renamed_exported_deleted_and_restored(cli, store, tmp_path):
    store.sessions.append("older", "user", "One")
    store.sessions.append("newer", "user", "Two")
    cli("sessions", "rename", "old", "- [/b] \x1b[2J\x9b")
    rows = json.loads(listed := cli("sessions", "list", "--json").stdout)
    assert [row["title"] for row in rows] == ["Two", "- [/b] \x1b[2J\x9b"]
    assert {
        "id",
        "source",
        "model",
        "message_count",
        "created_at",
        "updated_at",
        "damaged",
    } <= rows[0].keys()
    shown = cli("sessions", "list").stdout
    assert "- [/b] ␛[2J" in shown
    assert not {"\x1b", "\x9b"} & set(listed + shown)
    cli("sessions", "export", "new", "-o", tmp_path / "out.md")
    assert "Two" in (tmp_path / "out.md").read_text()
    assert "exists" in cli("sessions", "export", "old", "-o", tmp_path / "out.md", status=1).stderr
    cli("sessions", "delete", "new")
    assert [row.id for row in store.sessions.list()] == ["older"]
    cli("sessions", "restore", "new")
    assert len(store.sessions.list()) == 2


def test_memory_and_context_commands(cli, store, monkeypatch):
    cli("memory", "init")
    assert cli("memory", "show").stdout.startswith("# Project Memory")
    cli("memory", "set", "- a list\n", "--agent", "reviewer")
    cli("context", "append", "-", stdin="From stdin\n")
    monkeypatch.setenv("EDITOR", """sh -c 'echo edited >> "$0"'""")
    cli("context", "edit")
    assert store.memory.agent("reviewer").read() == "- a list\n"
    assert cli("context", "show").stdout == "From stdin\nedited\n"
    assert "cannot be used" in cli("memory", "show", "--agent", "../x", status=1).stderr


def test_an_edit_that_conflicts_overwrites_nothing_and_is_kept_as_a_draft(cli, store, monkeypatch):
    path = put(store.memory.path, "base\n")
    monkeypatch.setenv("EDITOR", f"""sh -c 'echo mine > "$0"; echo theirs > {path}'""")
    assert "draft" in cli("memory", "edit", status=1).stderr
    assert path.read_text() == "theirs\n"
    assert "mine" in next((store.project_folder.internal / "drafts").iterdir()).read_text()


def test_a_value_is_json_only_where_the_field_allows_it(cli, store):
    for key, value in (("name", "42"), ("preferences.depth", "42"), ("preferences.tone", "warm")):
        cli("profile", "set", key, value)
    shown = json.loads(cli("profile", "show", "--json").stdout)
    assert (shown["name"], shown["preferences"]) == ("42", {"depth": 42, "tone": "warm"})


def test_failures_are_sentences_with_the_right_status(cli, store):
    put(store.data_dir / "profile.json", '{\n "name" "x"}')
    assert "profile.json: line 2, column 9" in cli("profile", "show", status=1).stderr
    assert "no session 'x'" in cli("resume", "x", status=1).stderr
    assert "needs a terminal" in cli(status=1).stderr
    assert "Usage" in cli("sessions", "rename", status=2).stderr
    assert "1 problem" in json.loads(cli("status", "--json").stdout)["health"]


def test_trust_is_asked_for_each_link(cli, store, tmp_path):
    store.memory.path.parent.mkdir()
    store.memory.path.symlink_to(put(tmp_path / "outside.md", "Outside\n"))
    cli("trust", stdin="n\n")
    cli("memory", "show", status=1)
    cli("trust", stdin="y\n")
    assert cli("memory", "show").stdout == "Outside\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("resume ab", "abcdef"), ("ses", "sessions"), ("sessions show ab", "abcdef")],
)
def test_bash_completes_commands_and_ids(cli, store, tmp_path, typed, offered):
    store.sessions.create("abcdef")
    put(tmp_path / "bin/mindpane", f'#!/bin/sh\nexec "{sys.executable}" -m mindpane "$@"').chmod(
        0o755
    )
    words = f"COMP_WORDS=(mindpane {typed}); COMP_CWORD={len(typed.split())}"
    ask = '_mindpane_completion mindpane; echo "${COMPREPLY[@]}"'
    script = f"{cli('completion', 'bash').stdout}\n{words}; {ask}"
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-c", script], env=environment, text=True).split() == [
        offered
    ]


def test_ids_are_completed_from_the_project_that_is_named(store, tmp_path):
    put(tmp_path / "other/.polpo/sessions/elsewhere.json", '{"messages": []}')
    words = ["--data-dir", str(store.data_dir), "--project", str(tmp_path / "other"), "resume"]
    offered = ShellComplete(root, {}, "mindpane", "").get_completions(words, "els")
    assert [item.value for item in offered] == ["elsewhere"]


def test_the_first_frame_needs_no_heavy_library():
    heavy = "{'pydantic', 'pydantic_ai', 'openai', 'mcp', 'tantivy', 'fastapi', 'watchfiles'}"
    script = f"import sys, mindpane.cli.app, mindpane.app; print(*{heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


@pytest.mark.parametrize("group", [(), ("sessions",), ("rules",)])
def test_the_help_lists_every_command_with_a_whole_sentence(cli, group):
    commands = root.get_command(None, *group) if group else root
    listed = " ".join(cli(*group, "--help").stdout.split())
    for name in commands.list_commands(None):
        if not (command := commands.get_command(None, name)).hidden:
            assert f" {name} {command.get_short_help_str(1000)}" in listed
