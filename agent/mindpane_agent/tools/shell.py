"""Run a shell command that the user configured. Data reaches it on stdin, never in the line."""

import asyncio
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mindpane_store.text.masking import redact

_KEPT_OUTPUT = 2000


class CommandResult(NamedTuple):
    """A command's outcome. `status` is None if it did not finish; `failure` is "" on success."""

    status: int | None
    failure: str


async def run_command(command: str, stdin: str, timeout: float, folder: Path) -> CommandResult:
    """Run a shell command. On a time-out or a cancel, kill it and all that it started."""
    # Files, not pipes: a command that ignores its input or leaves a child behind cannot block us.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        try:
            process = await asyncio.create_subprocess_shell(
                command,
                stdin=given,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=folder,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return CommandResult(None, f"it could not be started ({error})")
        try:
            status = await asyncio.wait_for(process.wait(), timeout)
        except TimeoutError:
            return CommandResult(None, f"it took more than {timeout:g} seconds")
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        output.seek(max(0, os.fstat(output.fileno()).st_size - _KEPT_OUTPUT))
        said = redact(output.read(_KEPT_OUTPUT).decode(errors="replace").strip())
    return CommandResult(status, (said or f"exit status {status}") if status else "")
