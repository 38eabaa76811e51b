"""The callback through which long work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # How much is done, and how much there is in all.


def no_progress(done: int, total: int) -> None:
    """Ignore a report of progress."""
