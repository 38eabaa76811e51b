"""Find the terminal of a running session, and go to it if it is a tmux pane."""

import glob
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from mindpane_store.activity.sources.resume import Command
from mindpane_store.model.running import Status
from mindpane_store.system import terminal_of


class Terminal(NamedTuple):
    """Where a process runs. `pane` and `socket` are tmux's. Whatever is not known is empty."""

    pid: int
    device: str = ""
    pane: str = ""
    socket: str = ""

    @classmethod
    def of(cls, status: Status) -> "Terminal":
        device, variables = "", {}
        with suppress(psutil.Error):
            process = psutil.Process(status.pid)
            device, variables = _device_name(terminal_of(process)), process.environ()
        socket = variables.get("TMUX", "").partition(",")[0] or _own_socket()
        found = cls(status.pid, device, status.tmux_pane, socket)
        if not re.fullmatch(r"%\d+", found.pane):
            # An editor that was started in tmux passes on TMUX_PANE, so the device decides.
            panes = "TMUX" in variables and found._ask("list-panes", "-aF", "#{pane_tty} #D")
            by_device = dict(line.partition(" ")[::2] for line in (panes or "").splitlines())
            found = found._replace(pane=by_device.get(device, ""))
        return found

    def __str__(self) -> str:
        place = f"tmux pane {self.pane}" if self.pane else self.device
        return f"process {self.pid}" + (f" in {place}" if place else "")

    def title(self) -> str:
        """Return the title that the process gave its pane. Only tmux can be asked for one."""
        return (self.pane and self._ask("display", "-p", "-t", self.pane, "#{pane_title}")) or ""

    def select(self) -> bool:
        """Show the pane in the tmux client that we run in. Return False if that cannot be done."""
        if not (self.pane and self.socket and self.socket == _own_socket()):
            return False
        if self._ask(*self._selecting) is None:
            return False
        self._ask("switch-client", "-t", self.pane)  # It fails only if no client is attached.
        return True

    def attach_command(self) -> Command | None:
        """Return the command that shows the pane in this terminal, which must be outside tmux."""
        if not self.pane or _own_socket() or self._ask("has-session", "-t", self.pane) is None:
            return None
        words = self._tmux(*self._selecting, ";", "attach-session", "-t", self.pane)
        return Command(words, Path.home(), {})

    @property
    def _selecting(self) -> tuple[str, ...]:
        return "select-window", "-t", self.pane, ";", "select-pane", "-t", self.pane

    def _tmux(self, *arguments: str) -> list[str]:
        return ["tmux", "-u", *(["-S", self.socket] if self.socket else []), *arguments]

    def _ask(self, *arguments: str) -> str | None:
        """Return what a tmux command prints, or None if it fails."""
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.check_output(
                self._tmux(*arguments),
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                encoding="utf-8",
                errors="replace",
                timeout=3,
            )
        return None


def _device_name(number: int) -> str:
    for path in (*glob.glob("/dev/pts/*"), *glob.glob("/dev/tty?*")) if number else ():
        with suppress(OSError):
            if os.stat(path).st_rdev == number:
                return path
    return ""


def _own_socket() -> str:
    return os.environ.get("TMUX", "").partition(",")[0]
