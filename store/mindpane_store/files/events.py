"""The system's file events. They say where to look, and some changes raise none."""

import threading
from collections.abc import Collection, Iterator

# watchfiles wakes this often to look at its queue, so a shorter step costs more while idle.
_STEP_MS = 33
_TICK_MS = 500
_TICKS_BEFORE_RETRY = 60


def events(directories: Collection[str], stop: threading.Event) -> Iterator[set[str]]:
    """Yield the paths that events name, or an empty set after each quiet tick.

    Unless `stop` is set, the end means that events may have been lost: look, and call again.
    """
    import watchfiles  # watchfiles imports asyncio, which is slow, so import it only to watch.

    try:
        for batch in watchfiles.watch(
            *directories,
            watch_filter=None,
            step=_STEP_MS,
            debounce=0,
            stop_event=stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            recursive=False,
            raise_interrupt=False,
            ignore_permission_denied=True,
        ):
            yield {path for _, path in batch}
            # A folder that is deleted and made again may have its old inode, but not its watch.
            if any(change is change.deleted and path in directories for change, path in batch):
                return
    except (OSError, RuntimeError) as error:  # A folder is gone, or the system has no watches left.
        for _ in range(1 if isinstance(error, FileNotFoundError) else _TICKS_BEFORE_RETRY):
            if not stop.wait(_TICK_MS / 1000):
                yield set()
