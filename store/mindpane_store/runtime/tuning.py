"""All tuning of the garbage collector and the allocator. Only our own programs are tuned."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module

from mindpane_store import system

_ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000
_LARGE_BLOCK = 512 * 1024

_is_short_run = False


def tune_for_short_run() -> None:
    """For start-up, or a command that ends soon. Neither makes garbage worth looking for."""
    global _is_short_run
    _is_short_run = True
    gc.disable()


def tune_for_large_work() -> None:
    """If a short run turns out to be none. Any other process is left as it is."""
    if _is_short_run:
        system.return_blocks_over(_LARGE_BLOCK)


def end_short_run() -> None:
    """Leave at once if this was one. Python would first take every module apart."""
    if _is_short_run:
        with suppress(OSError):
            sys.stdout.flush()
            os._exit(0)


def tune_for_long_run() -> None:
    """For the app, a server or a child process, once it has started."""
    global _is_short_run
    _is_short_run = False
    gc.freeze()  # What start-up made lives for ever, and walking it would stall each collection.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    gc.enable()
    system.return_blocks_over(_LARGE_BLOCK)


def preload(*modules: str) -> None:
    """Import large libraries. Looking for garbage meanwhile would take a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        if was_enabled:
            gc.enable()
    if gc.get_freeze_count():  # Only in a process that has chosen `tune_for_long_run`.
        gc.freeze()
    atexit.register(gc.freeze)
