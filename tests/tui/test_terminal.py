"""The real process in a real terminal, which Pilot skips."""

import io
import re
import signal
import threading

import pytest

from support.files import put, snapshot
from support.terminal import Terminal

CTRL_Q, CTRL_S, CTRL_Y = "\x11", "\x13", "\x19"


def test_start_memory_an_outside_edit_and_quit(store):
    path = put(store.memory.path, "# Memory\nfirst fact\n")
    with Terminal(size=(80, 24)) as terminal:
        terminal.sees("Message, or / for commands")
        terminal.send("/memory\r")
        terminal.sees("first fact")
        path.write_text("# Memory\nfirst fact\nsecond fact\n")
        terminal.sees("second fact")
        terminal.send(f"\tetyped\r{CTRL_S}")
        terminal.sees("Saved")
        terminal.send("/quit\r")
        assert terminal.exit_status() == 0
    assert path.read_text() == "typed\n# Memory\nfirst fact\nsecond fact\n"


def test_a_draft_survives_a_kill(store):
    put(store.memory.path, "saved\n")
    drafts = store.project_folder.internal / "drafts"
    with Terminal() as terminal:
        terminal.sees("● live")
        terminal.send("/memory\r\teprecious ")
        terminal.wait(
            lambda: any(b"precious saved" in p.read_bytes() for p in drafts.glob("*.json"))
        )
        terminal.child.kill(signal.SIGKILL)
    with Terminal() as terminal:
        terminal.sees("● live")
        terminal.send("/memory\r")
        terminal.sees("precious saved")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_keeps_the_reply_so_far(store, model, ending):
    store.sessions.append("abcdef", "user", "Earlier")
    model.say("Half done", hold=(hold := threading.Event()))
    with Terminal("resume", "abc") as terminal:
        terminal.sees("Message, or / for commands")
        terminal.send("one\ntwo\r")
        terminal.sees("Half done")
        terminal.child.kill(ending)
        assert terminal.exit_status() == 0
    hold.set()
    assert [(m.content, m.is_cut) for m in store.sessions.get("abcdef").messages[1:]] == [
        ("one\ntwo", False),
        ("Half done", True),
    ]


def test_the_app_comes_back_from_the_editor_even_if_that_fails(store, monkeypatch, tmp_path):
    put(store.memory.path, "first\n")
    monkeypatch.setenv("EDITOR", str(tmp_path / "editor"))
    with Terminal() as terminal:
        terminal.sees("● live")
        terminal.send("/memory\r\tE\x19")
        terminal.sees("cannot run the editor")
        put(tmp_path / "editor", '#!/bin/sh\necho Type now; read line; echo "$line" >> "$1"').chmod(
            0o755
        )
        terminal.send("E\x19")
        terminal.sees("Type now")
        terminal.send("second\r")
        terminal.sees("Saved memory.md")
    assert store.memory.read() == "first\nsecond\n"


def test_the_demo_runs_apart_from_the_users_folders(store, home, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    with Terminal("demo") as terminal:
        terminal.sees("nightly export", "● live")
        terminal.send("/sessions\r")
        terminal.sees("Packing for Porto")
        terminal.send(CTRL_Q)
        assert terminal.exit_status() == 0
    assert not store.data_dir.exists()
    assert not snapshot(home, internal=True)


@pytest.mark.parametrize(("line", "runs"), [("y", True), ("and you should", False)])
def test_ask_asks_in_a_terminal_before_a_tool_runs(store, model, line, runs):
    model.say(calls=[("append_project_memory", {"text": "Asked for"})])
    with Terminal("ask", "Note it") as terminal:
        terminal.sees("Allow append_project_memory?")
        terminal.send(f"{line}\r")
        assert terminal.exit_status() == 0
    assert ("Asked for" in store.memory.read()) == runs


def test_a_sentence_and_enter_do_not_answer_the_apps_question_but_its_key_does(store, model):
    model.say(calls=[("append_project_memory", {"text": "Asked for"})])
    with Terminal(size=(80, 24)) as terminal:
        terminal.sees("● live")
        terminal.send("Note it\r")
        terminal.sees("Allow append_project_memory?")
        terminal.send("yes and\r then")
        terminal.sees("yes and then")
        assert not store.memory.exists()
        terminal.send(CTRL_Y)
        terminal.sees("Fine.")
    assert "Asked for" in store.memory.read()


def test_with_256_colours_the_dark_themes_slate_backgrounds_stay_grey(store):
    output = io.BytesIO()
    with Terminal(logfile=output) as terminal:
        terminal.sees("Message, or / for commands")
    backgrounds = set(map(int, re.findall(rb"[\[;]48;5;(\d+)", output.getvalue())))
    black, navy, teal = 16, 17, 23
    assert 234 in backgrounds and not backgrounds & {black, navy, teal}
