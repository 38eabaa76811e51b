"""The peak memory of a process, or of it and its descendants together, from Linux's /proc."""

import re
import threading
from contextlib import suppress
from pathlib import Path


class Peak:
    """In megabytes. `resident` adds mapped files, whose pages the system can drop at any time."""

    def __init__(self, pid, with_children=False):
        self.private = self.resident = 0.0
        self._pid, self._with_children, self._done = pid, with_children, threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _sample(self):
        while not self._done.wait(0.05):
            sizes = [*self._sizes(self._pid)]
            self.private = max(self.private, sum(private for private, _ in sizes))
            self.resident = max(self.resident, sum(resident for _, resident in sizes))

    def _sizes(self, pid):
        with suppress(OSError, KeyError):  # The process has ended.
            status = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text()))
            yield int(status["RssAnon"]) / 1e3, int(status["VmHWM"]) / 1e3
            for task in Path(f"/proc/{pid}/task").iterdir() if self._with_children else ():
                for child in (task / "children").read_text().split():
                    yield from self._sizes(child)

    def add_to(self, report, name, must=None):
        report.figure(f"{name}, private", self.private, "MB", must)
        report.figure("The same, with mapped files", self.resident, "MB", must)
