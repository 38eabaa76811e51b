"""Run a command, and end all of its descendants when it ends or when we are no longer wanted.

This is a script (`supervisor.py PARENT_PID COMMAND...`) and uses the standard library alone. It is
a process of its own because a parent that gets SIGKILL cannot clean up. The command inherits the
pipes, so no message passes through here.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

# Twice this must stay under the two seconds after which the SDK starts signalling us.
_GRACE_SECONDS = 0.7
_PARENT_CHECK_MILLISECONDS = 1000
_PR_SET_CHILD_SUBREAPER = 36


def _parents() -> dict[int, int]:
    if sys.platform != "linux":
        listing = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=", "-o", "ppid="])
        return {int(pid): int(ppid) for pid, ppid in map(bytes.split, listing.splitlines())}
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
            parents[int(pid)] = int(stat.read().rpartition(b")")[2].split()[1])
    return parents


class _ProcessTree:
    def __init__(self, command: list[str]) -> None:
        if sys.platform == "linux":
            # Orphans now become our children, so not even a daemon gets out of sight.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._server = subprocess.Popen(command, process_group=0)
        self.status: int | None = None

    def reap(self) -> bool:
        """Collect the children that have ended, and return True if any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._server.pid:
                    self.status = self._server.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.reap() and time.monotonic() < deadline:
            time.sleep(0.005)

    def send(self, number: int) -> None:
        parents, tree = _parents(), [os.getpid()]
        for member in tree:
            tree += [pid for pid, parent in parents.items() if parent == member]
        # Where orphans are not adopted, the process group still finds most of them.
        for pid in tree[1:] + ([] if sys.platform == "linux" else [-self._server.pid]):
            with suppress(OSError):
                os.kill(pid, number)

    def end(self) -> None:
        if self.status is None:
            self.wait(_GRACE_SECONDS)
        self.send(signal.SIGTERM)
        self.wait(_GRACE_SECONDS)
        for _ in range(100):
            self.send(signal.SIGKILL)
            self.wait(0.05)
            if not self.reap():
                return


def main(parent: int, command: list[str]) -> int:
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        tree = _ProcessTree(command)
    except OSError as error:
        print(f"(it could not be started: {error.strerror})", file=sys.stderr)
        return 1
    events = select.poll()
    events.register(0, select.POLLHUP)
    events.register(signals, select.POLLIN)
    try:
        while tree.reap() and tree.status is None and os.getppid() == parent:
            ready = dict(events.poll(_PARENT_CHECK_MILLISECONDS))
            if 0 in ready or (ready and set(os.read(signals, 256)) != {signal.SIGCHLD}):
                break
        status = tree.status
    finally:
        tree.end()
    if status is not None:
        ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        with suppress(OSError):
            os.write(2, f"\n(it {ending})\n".encode())
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
