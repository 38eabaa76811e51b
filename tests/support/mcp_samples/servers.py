"""Definitions of the sample servers, and ways to watch their processes."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from mindpane_agent.mcp_client.approval import ServerApprovals

SDK_SERVER = str(Path(__file__).with_name("sdk_server.py"))
PLAIN_SERVER = str(Path(__file__).with_name("plain_server.py"))


def plain(*offered, **fields):
    return {"command": sys.executable, "args": ["-S", PLAIN_SERVER, *offered], **fields}


def add_approved(store, name, fields):
    server = store.mcp.add(name, fields)
    ServerApprovals(store).grant(server)
    return server


@contextmanager
def listening(kind, **env):
    """The URL and the process of an SDK server on loopback."""
    command = [sys.executable, SDK_SERVER, kind]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | env) as process:
        try:
            port = int(process.stdout.readline())
            yield f"http://127.0.0.1:{port}/{'sse' if kind == 'sse' else 'mcp'}", process
        finally:
            process.kill()


def is_running(pid):
    """A zombie is not: in a container, nobody may ever collect it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        if Path("/proc/self").exists():
            return False
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")
