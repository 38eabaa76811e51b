"""How long a server is waited for."""

from __future__ import annotations

from typing import NamedTuple

from mindpane_store import Store


class Timing(NamedTuple):
    """In seconds. The wait before a retry doubles from `first_retry` up to `longest_retry`."""

    connect: float = 20
    call: float = 120
    health: float = 30
    first_retry: float = 1
    longest_retry: float = 300


def configured_timing(store: Store) -> Timing:
    return Timing()
