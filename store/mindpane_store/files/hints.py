"""The system's file events, as hints of where to look. Some changes raise none."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress

_TICK_MS = 200
_GATHER_MS = 5  # One save is several events.
_POLL_MS = 30
_TIMER_SECONDS = 0.5
_TICKS_BEFORE_RETRY = 60


def hints(directories: Collection[str], stop: threading.Event) -> Iterator[set[str]]:
    """Yield the paths that events name, or an empty set after each quiet tick.

    Unless `stop` is set, the end means that events were lost: look at everything, and call again.
    """
    events = _from_inotify if sys.platform == "linux" else _from_watchfiles
    ticks = _TICKS_BEFORE_RETRY
    try:
        if directories:
            yield from events(directories, stop)
            return
    except FileNotFoundError:
        ticks = 1
    except (OSError, RuntimeError):
        pass  # The system has no watches left.
    for _ in range(ticks):
        if not stop.wait(_TIMER_SECONDS):
            yield set()


def _from_inotify(directories: Collection[str], stop: threading.Event) -> Iterator[set[str]]:
    """watchfiles polls its own queue, so it is either slow or busy. This sleeps until an event."""
    from inotify_simple import INotify, flags, masks

    wanted = masks.ALL_EVENTS & ~(flags.ACCESS | flags.OPEN | flags.CLOSE_NOWRITE)
    with INotify() as queue:
        names: dict[int, list[str]] = {}  # Links can give one directory several.
        for directory in directories:
            with suppress(PermissionError):
                names.setdefault(queue.add_watch(directory, wanted), []).append(directory)
        yield set()  # The watch is in place, so a look now misses nothing.
        while not stop.is_set():
            events = queue.read(timeout=_TICK_MS, read_delay=_GATHER_MS)
            yield {
                os.path.join(directory, event.name) if event.name else directory
                for event in events
                for directory in names.get(event.wd, ())
            }
            # A folder that is deleted and made again may have its old inode, but not its watch.
            if any(event.mask & (flags.Q_OVERFLOW | flags.IGNORED) for event in events):
                return


def _from_watchfiles(directories: Collection[str], stop: threading.Event) -> Iterator[set[str]]:
    import watchfiles

    for events in watchfiles.watch(
        *directories,
        watch_filter=None,
        step=_POLL_MS,
        debounce=_POLL_MS,
        stop_event=stop,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        recursive=False,
        raise_interrupt=False,
        ignore_permission_denied=True,
    ):
        yield {path for _, path in events}
