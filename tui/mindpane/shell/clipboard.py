"""The desktop's clipboard, for terminals that ignore the escape sequence for copying."""

import os
import shutil
import subprocess
from contextlib import suppress

from mindpane_store.system import clipboard_commands, utf8_locale


def copy_to_desktop(text: str) -> None:
    usable = (command for command in clipboard_commands() if shutil.which(command[0]))
    if command := next(usable, None):
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                command,
                input=text.encode(errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | utf8_locale(),
                timeout=5,
                check=False,
            )
