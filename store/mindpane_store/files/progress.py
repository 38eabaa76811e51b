"""The callback through which long work says how far it has come."""

from collections.abc import Callable

# Called with how much is done, and how much there is in all. It may raise to cancel the work.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """Ignore a report of progress."""
