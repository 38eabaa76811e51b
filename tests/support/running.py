"""Real processes that stand in for running agents."""

import os
import subprocess
import sys
from contextlib import contextmanager

from mindpane_store.system import start_ticks
from support.files import put

_HOLD = "import sys\nfiles = [open(p, 'a') for p in sys.argv[1:]]\nprint(flush=True)\n"
_OBEY = "import subprocess\nfor line in sys.stdin: subprocess.run(line, shell=True)\n"


@contextmanager
def program(name, home, *held, cwd=None):
    """Run a script called `name`, which holds files open and runs each line that it is sent."""
    script = put(home / "bin" / name, _HOLD + _OBEY)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, script, *held], cwd=cwd, **pipes) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


def claude_record(home, process, session_id, status, **fields):
    """Write Claude Code's record of a running process."""
    started = {"pid": process.pid, "procStart": start_ticks(process.pid)}
    record = started | {"sessionId": session_id, "cwd": os.getcwd(), "status": status} | fields
    return put(home / ".claude" / "sessions" / f"{process.pid}.json", record)
