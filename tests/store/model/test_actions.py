"""Each agent's tool calls are understood for what they did, and a brief is made of them."""

import json
import os
import random
import subprocess
import sys

import pytest

from mindpane_store import InvalidValueError, ToolCall
from mindpane_store.activity.handoff import handoff
from mindpane_store.model.sessions.actions import Action
from support.files import put
from support.logs import call, codex_item, codex_log, codex_message, worked
from support.waiting import wait_until

KEY = "sk-ant-api03-Zq7Zq7Zq7Zq7Zq7Zq7Zq7Zq7"
PATCH = "*** Begin Patch\n*** Update File: a.py\n-one\n+two\n*** End Patch"


@pytest.mark.parametrize(
    "made",
    [
        call("Bash", "Exit code 2\nboom", command="make it"),
        call(
            "exec_command",
            "Wall time: 1\nProcess exited with code 2\nOutput:\nboom\n",
            cmd="make it",
        ),
        call(
            "shell",
            '{"output": "boom", "metadata": {"exit_code": 2}}',
            command=["sh", "-lc", "make it"],
        ),
        call(
            "run_shell_command",
            "Command: x\nOutput: boom\nError: (none)\nExit Code: 2",
            command="make it",
        ),
        call("developer__shell", "boom", command=["make", "it"]) | {"exit_code": 2},
    ],
)
def test_a_command_has_its_output_and_exit_code(made):
    action = Action(ToolCall(**made))
    assert (action.kind, action.command, action.output) == ("command", "make it", "boom")
    assert (action.exit_code, action.failed) == (2, True)


@pytest.mark.parametrize(
    "made",
    [
        call("Edit", file_path="a.py", old_string="one", new_string="two"),
        call("edit", filePath="a.py", oldString="one", newString="two"),
        call("edit", path="a.py", edits=[{"oldText": "one", "newText": "two"}]),
        call("text_editor", command="str_replace", path="a.py", old_str="one", new_str="two"),
        call(
            "replace_in_file",
            path="a.py",
            diff="------- SEARCH\none\n=======\ntwo\n+++++++ REPLACE",
        ),
        call("shell", command=["apply_patch", PATCH]),
        {"name": "apply_patch", "arguments": PATCH},
    ],
)
def test_an_edit_has_its_file_and_diff(made):
    action = Action(ToolCall(**made))
    assert (action.kind, action.paths) == ("edit", ["a.py"])
    assert action.diff.splitlines()[-2:] == ["-one", "+two"]


def test_arguments_of_any_shape_raise_nothing():
    chance, values = random.Random(1), [None, 1, "", "x", [], [1, {}], ["a", "b"], {"a": []}]
    keys = ["command", "path", "edits", "edit", "todos", "content", "files", "diff", "old", "new"]
    for _ in range(500):
        given = {key: chance.choice(values) for key in chance.sample(keys, 3)}
        name = chance.choice(["bash", "edit", "write", "todowrite", "other"])
        result = json.dumps({"output": chance.choice(values), "metadata": chance.choice(values)})
        action = Action(ToolCall(name, json.dumps(given), result))
        texts = action.subject, action.diff, action.output, action.details, *action.paths
        assert all(type(text) is str for text in (*texts, *dict(action.todos)))
        assert not action.failed


def test_the_commands_and_changes_of_a_codex_script_are_calls_of_their_own(store, home):
    def done(kind, **item):
        payload = {"type": "item_completed", "item": {"type": kind, **item}}
        return {"type": "event_msg", "payload": payload}

    ran = done(
        "CommandExecution", command=["sh", "-c", "make"], aggregated_output="no", exit_code=2
    )
    codex_log(
        home,
        "x1",
        codex_message("user", "Go"),
        codex_item("custom_tool_call", name="exec", call_id="c1", input="await tools.run()"),
        ran,
        done("FileChange", changes={"/srv/api/new.py": {"type": "add", "content": "pass\n"}}),
        codex_item("custom_tool_call_output", call_id="c1", output="Script completed"),
        codex_item("function_call", name="shell", call_id="c2", arguments='{"cmd": "make"}'),
        ran,
    )
    store.sources.add("codex")
    session = store.sessions.get("x1")
    calls = session.messages[1].tool_calls
    assert [(Action(c).kind, c.exit_code) for c in calls] == [
        ("", None),
        ("command", 2),
        ("edit", None),
        ("command", None),
    ]
    assert session.files == ["/srv/api/new.py"]


@pytest.fixture
def session(store):
    todos = [{"content": "Find it", "status": "completed"}, {"content": "Page it", "status": "x"}]
    worked(
        store.data_dir,
        "work",
        call("Bash", "Exit code 1\nE  Timeout", command=f"pytest --key {KEY}"),
        call("Bash", "Exit code 1\nstale", command="ruff check"),
        call("Bash", "fine", command="ruff check"),
        call("Edit", "ok", file_path="export.py", old_string="a", new_string="b"),
        call("Edit", "Error: not found", file_path="missed.py", old_string="a", new_string="b"),
        call("Read", "text", file_path="read.py"),
        call("TodoWrite", todos=[{"content": "Superseded", "status": "pending"}]),
        call("TodoWrite", todos=todos),
        call("TaskCreate", "Task #1 created", subject="Tell the team"),
        call("TaskCreate", "Task #2 created", subject="Finished task"),
        call("TaskUpdate", "ok", taskId="2", status="completed"),
        ask="Fix the export\0",
    )
    for number in range(12):
        store.sessions.append("work", "user", f"Step {number} " + f"{KEY} and so on " * 60)
    store.sessions.append("work", "assistant", "Half way.")
    return store.sessions.get("work")


def test_a_brief_says_how_the_work_stands(session):
    brief = handoff(session)
    for wanted in ("Fix the export\n", "- export.py", "(exit 1)\n    E  Timeout", "- Page it"):
        assert wanted in brief
    assert "- Tell the team" in brief and "`ruff check` (exit 1; passed later)" in brief
    for unwanted in ("missed.py", "read.py", "Find it", "Superseded", "Finished task", "Step 0"):
        assert unwanted not in brief
    assert "Step 11" in brief and brief.endswith("Assistant: Half way.\n")


def test_a_brief_has_the_last_summary_and_counts_all_that_it_leaves_out(store):
    store.sessions.create("s", messages=[{"role": "user", "content": "Go"}] * 81)
    for text in ("Stale", "Paging won"):
        store.sessions.append("s", "system", f"Summary of the conversation so far:\n\n{text}")
    brief = handoff(store.sessions.get("s"))
    assert "## Summary\n> Paging won\n\n## Last exchanges\n(30 more)\n" in brief


def test_a_brief_keeps_to_any_budget_and_shows_no_piece_of_a_secret(session):
    for budget in range(200, 4000, 97):
        brief = handoff(session, budget)
        assert len(brief) <= budget and "Zq7" not in brief
        assert "Fix the export" in brief
    with pytest.raises(InvalidValueError, match="at least 200"):
        handoff(session, 199)


def test_an_agent_is_started_on_the_brief_in_the_project(
    session, store, cli, tmp_path, monkeypatch
):
    script = (
        'f=${3#*@}; echo "$PWD"; /bin/ls -l "$f"; /bin/cat "$f"; echo "$*" >&2; set >&2; exit 3'
    )
    program = put(tmp_path / "bin/gemini", f"#!/bin/sh\n{script}")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(program.parent))
    brief = cli("sessions", "handoff", "wo").stdout
    started = cli("sessions", "handoff", "work", "--to", "gemini", status=3)
    folder, listed, read = started.stdout.split("\n", 2)
    assert (folder, listed[:10], read) == (os.getcwd(), "-rw-------", brief)
    assert "--prompt-interactive" in started.stderr and "Half way" not in started.stderr
    assert not os.path.exists(os.path.dirname(listed.split()[-1]))
    assert "not on your PATH" in cli("sessions", "handoff", "work", "--to", "pi", status=1).stderr
    assert "Use one of" in cli("sessions", "handoff", "work", "--to", "zed", status=1).stderr


def test_a_kill_leaves_no_brief_behind(session, tmp_path, monkeypatch):
    script = '#!/bin/sh\nf=${3#*@}; /bin/ls "$f"; kill -9 0'
    put(tmp_path / "bin/gemini", script).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    words = [sys.executable, "-m", "mindpane", "sessions", "handoff", "work", "--to", "gemini"]
    killed = subprocess.run(words, capture_output=True, text=True, start_new_session=True)
    assert killed.returncode == -9 and killed.stdout.endswith("hand-over.md\n")
    wait_until(lambda: not os.path.exists(os.path.dirname(killed.stdout)))
