"""A progress bar on standard error, drawn only in a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

_WIDTH = 24


class ProgressBar:
    """Call it with the amount done and the total. With a total of 0, it shows the count alone."""

    def __init__(self, label: str) -> None:
        self._label, self._shown = label, ""

    def __call__(self, done: int, total: int) -> None:
        share = min(done / total, 1) if total else 0
        bar = f"{self._label} {'━' * int(share * _WIDTH):─<{_WIDTH}} {share:4.0%}"
        line = bar if total else f"Reading file {done:,}"
        if line != self._shown and sys.stderr.isatty():
            click.echo(f"\r{line:{len(self._shown)}}", err=True, nl=False)
            self._shown = line

    def clear(self) -> None:
        if self._shown:
            click.echo(f"\r{' ' * len(self._shown)}\r", err=True, nl=False)
        self._shown = ""


@contextmanager
def progress_bar(label: str) -> Iterator[ProgressBar]:
    bar = ProgressBar(label)
    try:
        yield bar
    finally:
        bar.clear()
