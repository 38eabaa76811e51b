"""What a real agent did is understood, and a real agent starts on the brief."""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

import pexpect
import pytest

from agents.model import Call
from mindpane_store.model.sessions.actions import Action
from support.files import put

pytestmark = pytest.mark.agents
OLD, NEW = "size = 10", "size = 500"


def read_and_edit(agent, path):
    snake = {"file_path": path, "old_string": OLD, "new_string": NEW}
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{OLD}\n+{NEW}\n*** End Patch"
    return {
        "claude": [Call("Read", {"file_path": path}), Call("Edit", snake)],
        "codex": [agent.shell(f"apply_patch <<'END'\n{patch}\nEND")],
        "gemini": [Call("replace", snake | {"instruction": "Raise it"})],
        "opencode": [
            Call("read", {"filePath": path}),
            Call("edit", {"filePath": path, "oldString": OLD, "newString": NEW}),
        ],
        "pi": [Call("edit", {"path": path, "edits": [{"oldText": OLD, "newText": NEW}]})],
        "qwen": [Call("read_file", {"file_path": path}), Call("edit", snake)],
    }[agent.kind]


def test_the_brief_has_the_edit_and_the_failure(agent, cli, store):
    path = put(agent.project / "export.py", f"import csv\n{OLD}\n")
    failing = agent.shell("sh -c 'echo timed out; exit 3'")
    agent.ask("Speed up the export", *read_and_edit(agent, str(path)), failing, "It still fails.")
    assert NEW in path.read_text()
    store.sources.add(agent.kind)
    session = store.sessions.get(store.sessions.list()[0].id)
    assert json.loads(cli("sessions", "show", session.id, "--json").stdout)["files"] == [str(path)]
    *_, edit, command = (Action(c) for message in session.messages for c in message.tool_calls)
    assert edit.diff.endswith(f"-{OLD}\n+{NEW}")
    assert (command.exit_code, command.output) == (3, "timed out")
    brief = cli("sessions", "handoff", session.id).stdout
    for wanted in ("Speed up the export", "- export.py", "(exit 3)\n    timed out", "still fails"):
        assert wanted in brief


def test_an_agent_starts_on_the_brief_in_a_terminal(agent, store, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    store.sessions.append("work", "user", "Feed the zebra")
    agent.skip_first_questions()
    is_read_by_the_model = agent.kind in ("codex", "opencode")  # The others attach the file.
    if is_read_by_the_model:
        agent.model.say(agent.shell(f"cat {temporary}/mindpane-*/hand-over.md"), "Done.")
    words = ["-m", "mindpane", "sessions", "handoff", "work", "--to", agent.kind]
    variables = os.environ | agent.variables | {"TERM": "xterm-256color", "TMPDIR": str(temporary)}
    terminal = pexpect.spawn(sys.executable, words, env=variables, dimensions=(40, 120))
    deadline = time.monotonic() + 45

    def wait_for(text):
        while not any(text in request.text for request in agent.model.requests):
            assert time.monotonic() < deadline, terminal.before[-3000:]
            terminal.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=0.2)

    with terminal:
        if agent.kind == "opencode":  # It asks before it reads outside the project.
            terminal.expect("Allow once")
            terminal.send("\r")
        wait_for("Feed the zebra")
        assert not terminal.getecho()  # The agent has the keyboard.
        assert terminal.isalive()
        exposed = list(arguments_and_variables(terminal.pid))
        assert len(exposed) > 2 and not any(b"zebra" in text for text in exposed)
        if is_read_by_the_model:
            (file,) = temporary.glob("mindpane-*/hand-over.md")
            assert any(f"Read the hand-over in {file}" in r.text for r in agent.model.requests)
    assert not [*temporary.glob("mindpane-*")]


def arguments_and_variables(pid):
    """Those of a process and of all below it."""
    with suppress(OSError):
        yield from (Path(f"/proc/{pid}/{name}").read_bytes() for name in ("cmdline", "environ"))
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from arguments_and_variables(child)
