"""A process's peak memory, from Linux's /proc."""

import re
import threading
from contextlib import suppress
from pathlib import Path


class Peak:
    """In megabytes. `resident` adds mapped files, whose pages the system can drop at any time."""

    def __init__(self, pid):
        self.private = self.resident = 0.0
        self._status, self._done = Path(f"/proc/{pid}/status"), threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _sample(self):
        while not self._done.wait(0.05):
            with suppress(OSError, KeyError):  # The process has ended.
                sizes = dict(re.findall(r"(\w+):\s+(\d+) kB", self._status.read_text()))
                self.private = max(self.private, int(sizes["RssAnon"]) / 1e3)
                self.resident = int(sizes["VmHWM"]) / 1e3

    def add_to(self, report, name, must=None):
        report.figure(f"{name}, private", self.private, "MB", must)
        report.figure("The same, with mapped files", self.resident, "MB", must)
