"""No descendant of a server is left, however badly it behaves and however mindpane ends."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys

import pytest

from mindpane_agent.mcp_client.connection import check_server
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_agent.mcp_client.timing import Timing
from support.files import put
from support.mcp_samples.servers import add_approved, is_running, plain
from support.waiting import until, wait_until

PATIENT = Timing(connect=60)


class Stubborn:
    """A shell wrapper that ignores EOF and SIGTERM, with a child and an orphaned daemon."""

    def __init__(self, store, folder):
        self._store, self._list = store, put(folder / "pids", "")

    def add(self, *, answers):
        server = plain("echo")
        daemon = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"
        script = f"""
            trap '' TERM HUP INT
            pids={shlex.quote(str(self._list))}
            echo $$ > "$pids"
            sleep 600 & echo $! >> "$pids"
            ({shlex.join([sys.executable, "-S", "-c", daemon])} >> "$pids" &)
            until [ $(wc -l < "$pids") -eq 3 ]; do sleep 0.02; done
            {shlex.join([server["command"], *server["args"]]) if answers else ""}
            sleep 600
        """
        return add_approved(self._store, "s", {"command": "sh", "args": ["-c", script]})

    def started(self):
        return len(self._list.read_text().split()) == 3

    def left(self):
        return [int(pid) for pid in self._list.read_text().split() if is_running(pid)]


@pytest.fixture
def stubborn(store, tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux lets a process adopt an orphaned daemon")
    wrapper = Stubborn(store, tmp_path)
    yield wrapper
    for pid in wrapper.left():
        os.kill(pid, signal.SIGKILL)


async def test_after_a_check(store, stubborn):
    state = await check_server(store, stubborn.add(answers=True), PATIENT)
    assert (state.status, stubborn.started(), stubborn.left()) == ("ready", True, [])


async def test_after_a_time_out(store, stubborn):
    server, seconds = stubborn.add(answers=False), 0.5
    while not stubborn.started():  # A busy machine may need longer to start it at all.
        state = await check_server(store, server, Timing(connect=seconds))
        assert f"no answer in {seconds:g} seconds" in state.error
        assert stubborn.left() == []
        seconds *= 4


async def test_after_a_cancel(store, stubborn):
    check = asyncio.create_task(check_server(store, stubborn.add(answers=False), PATIENT))
    await until(stubborn.started)
    check.cancel()
    await asyncio.wait([check])
    assert (check.cancelled(), stubborn.left()) == (True, [])
    assert store.mcp_states.get("s").value["status"] == "disconnected"


async def test_after_quitting(store, stubborn):
    stubborn.add(answers=True)
    async with McpHub(store, timing=PATIENT) as hub:
        await hub.settled()
        assert (hub.counts(), len(stubborn.left())) == ((1, 1), 3)
    assert stubborn.left() == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_after_mindpane_is_killed(stubborn, number):
    stubborn.add(answers=False)
    command = [sys.executable, "-m", "mindpane", "mcp", "check", "s", "--timeout", "600"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as mindpane:
        try:
            wait_until(lambda: len(stubborn.left()) == 3)
        finally:
            mindpane.send_signal(number)
        assert b"Traceback" not in mindpane.stderr.read()
    wait_until(lambda: not stubborn.left())
