"""Run and time whole processes in a scratch HOME."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.memory import Peak

MINDPANE = str(Path(sys.executable).with_name("mindpane"))


class Run(NamedTuple):
    seconds: float
    peak: Peak
    output: str


class Home:
    """A scratch HOME, in which programs see none of the developer's folders or keys."""

    def __init__(self, path, project=None):
        self.path, self.project = path, project or path / "project"
        (path / "project" / ".git").mkdir(parents=True)
        self.environment = {"HOME": str(path), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self.environment["PYTHONPYCACHEPREFIX"] = str(path.parent / "bytecode")

    def run(self, *command):
        with tempfile.TemporaryFile("w+") as output:
            started = time.perf_counter()
            child = subprocess.Popen(
                command,
                env=self.environment,
                cwd=self.project,
                stdout=output,
                stderr=subprocess.DEVNULL,
            )
            with Peak(child.pid, with_children=True) as peak:
                status, seconds = child.wait(), time.perf_counter() - started
            assert status == 0, f"{command} failed"
            output.seek(0)
            return Run(seconds, peak, output.read())

    def forget(self):
        for cache in (".cache", "Library/Caches"):
            shutil.rmtree(self.path / cache, ignore_errors=True)

    def side_by_side(self, ours, theirs, rounds, *, cold=False, before=None, of=statistics.median):
        """Seconds of each. They take turns, so that a busy moment hits both."""
        times = [], []
        for number in range(rounds):
            if before:
                before(number)
            for command, taken in zip((ours, theirs), times, strict=True):
                if cold:
                    self.forget()
                taken.append(self.run(*command).seconds)
        return map(of, times)


def search_command(word):
    return MINDPANE, "search", word, "--json"


def check_needles(run, sessions):
    assert len(json.loads(run.output)) == min(20, -(-sessions // 1000)), run.output
