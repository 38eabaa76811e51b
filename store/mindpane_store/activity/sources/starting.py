"""Start an agent on a hand-over.

Any user can list a process's arguments, and its children inherit its environment. So the brief
goes in a private file that lasts while the agent runs, and the first prompt names that file.
Standard input will not do: an agent that reads its prompt there no longer gets the keyboard.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mindpane_store.activity.sources.resume import IF_MOVED, Command
from mindpane_store.agents.registry import agents, find
from mindpane_store.errors import InvalidValueError, NotFoundError, explained
from mindpane_store.files import disk

_BY_HAND = "Or print the brief with `mindpane sessions handoff ID`, and paste it in."


def startable() -> list[str]:
    return [agent.kind for agent in agents() if agent.start and shutil.which(agent.program)]


@contextmanager
def start_command(kind: str, brief: str, folder: Path) -> Iterator[Command]:
    """Yield the command that starts an agent on `brief`. It is valid until the block ends."""
    if not ((agent := find(kind)) and agent.start):
        fix = f"Use one of {', '.join(a.kind for a in agents() if a.start)}. {_BY_HAND}"
        raise InvalidValueError(f"mindpane cannot start {kind!r} on a prompt", fix)
    name, words = agent.program, agent.start
    if not (program := shutil.which(name)):
        raise NotFoundError(f"the command `{name}` is not on your PATH", f"Install it. {_BY_HAND}")
    if not os.path.isdir(folder):
        raise NotFoundError(
            "the session's project folder is gone", f"{IF_MOVED} {_BY_HAND}", folder
        )
    with explained("make a folder in", Path(tempfile.gettempdir())):
        temporary = tempfile.TemporaryDirectory(prefix="mindpane-")
    with temporary as private, _remover(private):
        file = Path(os.path.realpath(private), "hand-over.md")
        disk.replace_file(file, brief.encode())
        arguments = [word.format(file=file, folder=file.parent) for word in words]
        yield Command([os.path.abspath(program), *arguments], folder, {})


def _remover(folder: str) -> "subprocess.Popen[bytes]":
    """Start a process that deletes the folder once its input closes, as a kill also makes it."""
    script = 'read -r _; command -p rm -rf -- "$0"'
    # In a session of its own, it outlives a terminal that is closed.
    return subprocess.Popen(
        ["/bin/sh", "-c", script, folder], stdin=subprocess.PIPE, start_new_session=True
    )
