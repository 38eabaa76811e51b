"""Find the process that may be writing a log. Most agents open theirs only to add a line."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple


class _Process(NamedTuple):
    pid: int
    programs: set[str]
    folder: str
    files: set[str]


class Processes:
    """A snapshot of the user's other processes, taken at first use."""

    def holding(self, path: Path) -> int | None:
        real = os.path.realpath(path)
        return next((process.pid for process in self._all if real in process.files), None)

    def running(self, program: str, project: str | None) -> int | None:
        """Return the id of a process of this program in the project, or with None in any folder."""
        folder = project and os.path.realpath(project)
        agents = (process for process in self._all if program in process.programs)
        return next((agent.pid for agent in agents if folder in (None, agent.folder)), None)

    @cached_property
    def _all(self) -> list[_Process]:
        import psutil

        found, home = [], os.path.expanduser("~")
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.uids().real != os.getuid():
                    continue
                files = {file.path for file in process.open_files()}
                # A script's name comes after that of node or python.
                programs = {os.path.basename(word) for word in process.cmdline()[:2]}
                if process.environ().get("HOME", home) != home:
                    programs = set()  # With another HOME, it writes other logs.
                found.append(_Process(process.pid, programs, process.cwd(), files))
        return found
