"""The real Claude Code and Codex run in tmux, and the app shows each change of their state."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from agents.model import Call
from support.files import put
from support.terminal import Terminal
from support.waiting import wait_until

pytestmark = pytest.mark.agents
ASKING = {
    "claude": (["--permission-mode", "default"], "Do you want to proceed?"),
    "codex": ([], "Would you like to run"),
}
SLOW_SERVER = """import os, time
from mcp.server import MCPServer
server = MCPServer("zoo")
@server.tool()
def feed():
    while not os.path.exists("go"):
        time.sleep(0.1)
server.run()
"""


@pytest.fixture
def tmux(tmp_path, home):
    def run(*words, variables=None):
        environment = os.environ | {"TERM": "xterm-256color"} | (variables or {})
        command = ["tmux", "-S", tmp_path / "s", *words]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    yield run
    run("kill-server")
    for process in psutil.process_iter():  # Codex's daemon outlives its terminal.
        with suppress(psutil.Error):
            if process.exe().startswith(f"{home}/"):
                process.kill()


@pytest.mark.parametrize(
    ("kind", "has_daemon"), [("claude", False), ("codex", False), ("codex", True)]
)
def test_each_state_is_shown_and_enter_goes_to_the_pane(start, tmux, store, cli, kind, has_daemon):
    agent, (flags, question) = start(kind), ASKING[kind]
    agent.skip_first_questions()
    call = agent.shell("touch begun; until [ -e go ]; do sleep 0.1; done")
    if kind == "codex":
        call.arguments |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        config = agent.home / ".codex/config.toml"
        text = config.read_text().replace("auto_start=false", f"auto_start={has_daemon}".lower())
        config.write_text(f'approval_policy="on-request"\nsandbox_mode="read-only"\n{text}')
    agent.model.say(call, "All finished.")
    (folder := agent.home / f".{kind}").mkdir(exist_ok=True)
    store.sources.add(kind, folder)

    def rows():
        listed = json.loads(cli("sessions", "list", "--running", "--json").stdout)
        return [(row["state"], row["waiting_for"]) for row in listed]

    with Terminal() as app:

        def agent_shows(text):
            app.wait(lambda: text in tmux("capture-pane", "-p"))

        def app_follows(text, is_shown=True):
            """Wait for the app, and print how long it took, which `-s` shows."""
            began = time.monotonic()
            app.wait(lambda: (text in app.screen) == is_shown)
            print(f"\n{kind}: {text!r} after {time.monotonic() - began:.2f} s", end="")

        app.sees("● live")
        tmux("new-session", "-d", "-x100", "-y30", kind, *flags, variables=agent.variables)
        agent_shows("for shortcuts")
        tmux("send-keys", "Feed the zebra")
        agent_shows("Feed the zebra")
        time.sleep(0.5)  # Codex takes an Enter that follows text at once for part of a paste.
        tmux("send-keys", "Enter")
        agent_shows(question)
        app_follows("1 waiting")
        assert rows() == [("waiting", "permission prompt")]
        assert {p.kind for p in store.running.in_folder(agent.project)} == {kind}

        app.sees("▸▲ Feed the zebra")
        app.send("\t\r")  # Outside tmux, the app attaches to the agent's pane.
        app.wait(lambda: tmux("list-clients"))
        assert len(tmux("list-panes", "-a").splitlines()) == 1
        tmux("detach-client")
        app.sees("▸▲ Feed the zebra", "enter Go to it")

        tmux("send-keys", "Enter")
        app.wait((agent.project / "begun").exists)
        app_follows("1 working")
        assert rows() == [("working", None)]
        (agent.project / "go").touch()
        agent_shows("All finished.")
        app_follows("1 idle")
        assert rows() == [("idle", None)]
        psutil.Process(int(tmux("display", "-p", "#{pane_pid}"))).kill()
        app_follows("1 idle", is_shown=False)
        assert rows() == [] and store.running.in_folder(agent.project) == []
    tmux("new-session", "-d", "-x100", "-y30", kind, *flags, variables=agent.variables)
    wait_until(lambda: "for shortcuts" in tmux("capture-pane", "-p"))
    assert rows() == []  # A new start in that folder does not revive the old session.


@pytest.mark.parametrize("what", ["mcp", "patch"])
def test_codex_waits_for_approval_of_what_is_no_command(start, tmux, store, what):
    def states():
        return [row.state for row in store.sessions.list(running=True)]

    agent, config = start("codex"), Path.home() / ".codex/config.toml"
    agent.skip_first_questions()
    server = json.dumps([str(put(agent.home / "zoo.py", SLOW_SERVER))])
    config.write_text(
        f'approval_policy="on-request"\nsandbox_mode="read-only"\n{config.read_text()}\n'
        f'[mcp_servers.zoo]\ncommand="{sys.executable}"\nargs={server}\nrequired=true\n'
    )
    patch = "apply_patch <<E\n*** Begin Patch\n*** Add File: new\n+x\n*** End Patch\nE"
    agent.model.say(Call("feed", {}) if what == "mcp" else agent.shell(patch), "Finished.")
    store.sources.add("codex", config.parent)
    tmux("new-session", "-d", "-x100", "-y30", "codex", "Feed it", variables=agent.variables)
    wait_until(lambda: "esc to cancel" in tmux("capture-pane", "-p"))
    wait_until(lambda: states() == ["waiting"])
    tmux("send-keys", "Enter")
    if what == "mcp":
        wait_until(lambda: states() == ["working"])
        (agent.project / "go").touch()
    wait_until(lambda: states() == ["idle"])


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("gemini", ["-i"]),
        ("qwen", ["--auth-type", "openai", "--approval-mode", "default", "-i"]),
        ("pi", ["--model", "scripted/gpt-4.1"]),  # It never asks.
    ],
)
def test_the_process_and_the_log_tell_the_state_of_other_agents(start, tmux, store, kind, flags):
    agent = start(kind)
    agent.skip_first_questions()
    agent.model.say(agent.shell("touch begun; until [ -e go ]; do sleep 0.1; done"), "Finished.")

    def states():
        return [row.state for row in store.sessions.list(running=True)]

    tmux("new-session", "-d", "-x100", "-y30", kind, *flags, "Go on", variables=agent.variables)
    wait_until(lambda: agent.model.requests and store.sources.add_all())
    if kind != "pi":
        wait_until(lambda: "allow once" in tmux("capture-pane", "-p").lower())
        wait_until(lambda: states() == ["waiting"])
        tmux("send-keys", "Enter")
    wait_until((agent.project / "begun").exists)
    assert states() == ["working"]
    (agent.project / "go").touch()
    wait_until(lambda: states() == ["idle"])
