"""Import large libraries so that they cost nothing afterwards."""

from __future__ import annotations

import gc
from importlib import import_module


def preload(*modules: str) -> None:
    """What an import makes lives for ever, and walking it would stall each full collection."""
    for module in modules:
        import_module(module)
    if gc.get_freeze_count():  # Only in the app's own process, where `launch` has frozen once.
        gc.freeze()
