"""All that differs between Linux and macOS.

The MCP client's `supervisor.py` alone has branches of its own, as it cannot import this package.
"""

import errno
import fcntl
import os
import sys
import time
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

IS_MAC = sys.platform == "darwin"
# With more workers than this, saving their rows is the slowest step, and memory passes 400 MB.
CORES = min(4, os.cpu_count() or 1)
# What a network disk or a FUSE one calls a file that is deleted but still open.
DELETED_PREFIXES = ".nfs", ".smbdelete", ".fuse_hidden"

_F_FULLFSYNC = 51  # From macOS's fcntl.h.
_MAC_PROGRAMS = "/opt/homebrew/bin", "/usr/local/bin", "~/.local/bin"


def sync(descriptor: int) -> None:
    """Wait until a file or folder would survive a power cut."""
    if IS_MAC:  # There, fsync leaves the data in the drive's cache.
        try:
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # A network disk.
                raise
    os.fsync(descriptor)


def python_command(module: str, *arguments: object) -> list[str]:
    """Return the command that runs a module of ours. With -P, no project file can replace one."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def start_ticks(pid: int) -> str:
    """Return when a process started, in clock ticks since boot, or "" where there is no /proc."""
    return _process_field(pid, 22)


def started_at(process: "Process") -> float:
    """Return when a process started. On Linux, psutil's own figure is up to a second early."""
    if IS_MAC or not (ticks := start_ticks(process.pid)):
        return process.create_time()
    boot = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return boot + int(ticks) / os.sysconf("SC_CLK_TCK")


def terminal_of(process: "Process") -> int:
    """Return the device number of a process's terminal, or 0 if it has none or has ended.

    psutil names only the terminals that existed when it was first asked.
    """
    if not IS_MAC:
        return int(_process_field(process.pid, 7) or 0)
    with suppress(Exception):
        return os.stat(process.terminal() or "").st_rdev
    return 0


def _process_field(pid: int, number: int) -> str:
    """Return a field of /proc/PID/stat, or "" if the process has ended."""
    with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        fields = file.read().rpartition(b")")[2].split()
        return "" if fields[0] == b"Z" else fields[number - 3].decode()
    return ""


def notification_command(title: str, text: str) -> list[str]:
    """Return the command that shows a notification on this desktop."""
    script = (
        "on run words\ndisplay notification item 2 of words with title item 1 of words\nend run"
    )
    return [*(["osascript", "-e", script] if IS_MAC else ["notify-send", "--"]), title, text]


def user_folder(kind: str, on_linux: str) -> Path:
    if not IS_MAC and f"XDG_{kind.upper()}_HOME" not in os.environ:
        return Path(on_linux).expanduser()  # What platformdirs says, without its import.
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")())


def for_platform(*, linux: str, mac: str) -> str:
    """Return the value that applies on this system."""
    return mac if IS_MAC else linux


def complete_path() -> None:
    """Add Homebrew's and pipx's folders to PATH on macOS, where launchd leaves them out."""
    if IS_MAC:
        present = os.environ.get("PATH", os.defpath).split(os.pathsep)
        usual = (os.path.expanduser(folder) for folder in _MAC_PROGRAMS)
        os.environ["PATH"] = os.pathsep.join(dict.fromkeys([*present, *usual]))


def clipboard_commands() -> list[tuple[str, ...]]:
    """List the commands that may copy standard input to this desktop's clipboard."""
    x11 = [("xclip", "-selection", "clipboard"), ("xsel", "--clipboard", "--input")]
    wayland = [("wl-copy",)] if os.environ.get("WAYLAND_DISPLAY") else []
    return [("pbcopy",), *wayland, *(x11 if os.environ.get("DISPLAY") else [])]


def utf8_locale() -> dict[str, str]:
    """Return the variables that make pbcopy read UTF-8 and not Mac Roman."""
    return {"LC_ALL": "en_US.UTF-8"} if IS_MAC else {}


def ignores_case(path: Path) -> bool:
    """Return True if the path's disk ignores letter case, as macOS's usually do."""
    for place in (path, *path.parents):
        if place.name != place.name.swapcase() and os.path.lexists(place):
            return _answers_in_other_case(place)
    return False


def folded(name: str) -> str:
    """Return one form for all the spellings that such a disk treats as one name."""
    return unicodedata.normalize("NFD", name).casefold()


def as_stored(path: Path) -> Path:
    """Return the path with its last part spelt as its folder lists it."""
    if _answers_in_other_case(path):
        with suppress(OSError):
            if path.name not in (names := os.listdir(path.parent)):
                same = (name for name in names if folded(name) == folded(path.name))
                return path.with_name(next(same, path.name))
    return path


def real_path(path: Path | str) -> str:
    return str(as_stored(Path(os.path.realpath(path))))


def all_as_stored(path: Path) -> Path:
    return as_stored(all_as_stored(path.parent) / path.name) if path.name else path


def _answers_in_other_case(path: Path) -> bool:
    with suppress(OSError, ValueError):
        other = os.lstat(path.with_name(path.name.swapcase()))
        return os.path.samestat(os.lstat(path), other)
    return False
