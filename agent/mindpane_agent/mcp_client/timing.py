"""How long a server is waited for."""

from typing import NamedTuple

from mindpane_store import Store
from mindpane_store.state.config.known_settings import MCP_CALL_SECONDS, MCP_CONNECT_SECONDS


class Timing(NamedTuple):
    """In seconds. The wait before a retry doubles from `first_retry` up to `longest_retry`."""

    connect: float = MCP_CONNECT_SECONDS.default
    call: float = MCP_CALL_SECONDS.default
    health: float = 30
    first_retry: float = 1
    longest_retry: float = 300


def configured_timing(store: Store) -> Timing:
    return Timing(store.settings.value(MCP_CONNECT_SECONDS), store.settings.value(MCP_CALL_SECONDS))
