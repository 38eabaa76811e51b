"""Tune the garbage collector and the allocator for our own commands. The store tunes nothing."""

import atexit
import gc
from contextlib import suppress
from importlib import import_module

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_M_MMAP_THRESHOLD = -3  # From glibc's malloc.h.
_LARGE_BLOCK = 512 * 1024


def collect_rarely() -> None:
    """Look for garbage seldom, and not at exit. Imports and parsed logs make almost none."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def tune_for_long_run() -> None:
    """Keep the app or a server small and free of pauses. Call it once it has started."""
    gc.freeze()  # What start-up made lives for ever, and walking it would stall each collection.
    # Left to itself, glibc keeps large blocks when they are freed. Other systems lack the call.
    with suppress(ImportError, OSError, AttributeError):
        import_module("ctypes").CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK)


def preload(*modules: str) -> None:
    """Import large libraries, and exempt them from collection if start-up's objects are."""
    for module in modules:
        import_module(module)
    if gc.get_freeze_count():
        gc.freeze()
