"""Running sessions in the app: the list, the header, the bell, and going to one."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from mindpane_store import LockTimeoutError
from support.app import running
from support.files import put
from support.logs import claude_line, claude_log, lines
from support.running import claude_record, program


@pytest.fixture
def agents(store, home):
    """The processes of the sessions `a`, which works, and `b`, which is idle."""
    for name, day in (("a", 1), ("b", 2), ("done", 3)):
        claude_log(home, name, f"About {name}", timestamp=f"2026-03-0{day}T10:00:00Z")
    store.sources.add("claude")
    with program("claude", home) as one, program("claude", home) as two:
        claude_record(home, one, "a", "busy")
        claude_record(home, two, "b", "idle")
        yield one, two


async def test_a_wait_leads_the_list_shows_in_every_pane_and_rings_once(
    store, home, agents, monkeypatch
):
    async with running(store, (80, 24)) as ui:
        rings = []
        monkeypatch.setattr(ui.app, "bell", lambda: rings.append(1))
        await ui.sees("Now", "◉ About a", "○ About b", "1 working", "1 idle")
        assert ui.session_ids == ["a", "b", "done"]
        claude_record(home, agents[1], "b", "waiting", waitingFor="permission prompt")
        await ui.sees("▸▲ About b", "permission", "1 waiting", "Go to it")
        await ui.open("profile")
        agents[0].kill()
        await ui.stops_seeing("1 working")
        assert "1 waiting" in ui.screen and rings == [1]
        await ui.enter("/running")
        await ui.wait(lambda: ui.session_ids == ["b"])
        claude_record(home, agents[1], "b", "busy")
        await ui.wait(lambda: not any(n.topic == "waiting b" for n in ui.app.notices.notices))


async def test_the_desktop_is_notified_if_the_setting_asks(store, home, agents, monkeypatch):
    for name in ("notify-send", "osascript"):
        put(home / "bin" / name, f'#!/bin/sh\necho "$@" >> {home}/told\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    store.settings.set("sessions.whenWaiting", "notify")

    def busy(run):
        raise LockTimeoutError("the catalogue is busy")

    monkeypatch.setattr(store.running, "context_share", busy)  # It must not silence a wait.
    async with running(store) as ui:
        await ui.sees("1 working")
        claude_record(home, agents[0], "a", "waiting")
        told = home / "told"
        await ui.wait(lambda: told.exists() and "“About a” is waiting" in told.read_text())


async def test_a_running_session_is_followed_and_is_not_started_twice(
    store, home, agents, monkeypatch
):
    put(home / "path/claude", f"#!/bin/sh\n: > {home}/ran\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "path"))

    def add(number):
        with (home / ".claude/projects/-srv-shop/a.jsonl").open("a") as file:
            file.write(lines(claude_line(f"u{number}", f"u{number - 1}", "user", f"Line {number}")))

    async with running(store) as ui:
        await ui.sees("▸◉ About a")
        add(1)
        await ui.press("tab")
        await ui.sees("Line 1", "enter Go to it")
        await ui.press("enter")
        await ui.is_told(f"running already, as process {agents[0].pid}")
        await ui.press("o")
        await ui.wait(lambda: ui.app.pane_name == "chat")
        add(2)
        await ui.sees("Line 2", "working ━")
    assert not (home / "ran").exists()


@pytest.mark.skipif(not shutil.which("tmux"), reason="It needs tmux.")
async def test_enter_selects_the_tmux_pane(store, home, tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("t") / "s"

    def tmux(*words):
        return subprocess.check_output(["tmux", "-S", socket, *words], text=True).strip()

    claude_log(home, "a", "About a")
    store.sources.add("claude")
    pid, pane = tmux("new-session", "-dPF", "#{pane_pid} #D", "cat").split()
    try:
        tmux("new-window", "cat")
        monkeypatch.setenv("TMUX", f"{socket},1,0")
        claude_record(home, SimpleNamespace(pid=int(pid)), "a", "waiting")
        async with running(store) as ui:
            await ui.sees("▸▲ About a")
            assert tmux("display", "-p", "#D") != pane
            await ui.press("tab", "enter")
            await ui.wait(lambda: tmux("display", "-p", "#D") == pane)
    finally:
        tmux("kill-server")
