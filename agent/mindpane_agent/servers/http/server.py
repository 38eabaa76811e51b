"""Listen on a port until told to stop."""

import errno
import os
import socket
from collections.abc import Callable

import uvicorn

from mindpane_agent.servers.http.access import Access, is_loopback
from mindpane_agent.servers.http.app import create_app
from mindpane_agent.servers.http.events import ChangeFeed
from mindpane_store import InvalidValueError, Store, StoreError

_GRACE_SECONDS = 5


def serve(
    store: Store, access: Access, host: str, port: int, on_ready: Callable[[str], None]
) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` gets the URL once requests will be answered."""
    if access.token is None and not is_loopback(host):
        cause = f"{host!r} is not a loopback address, so others could read and change everything"
        raise InvalidValueError(cause, "Leave out --no-auth, or --host.")
    with _listener(host, port) as listener:
        feed = ChangeFeed(store)
        config = uvicorn.Config(
            create_app(store, access, feed),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        _Server(config, feed, lambda: on_ready(_url(listener))).run([listener])


class _Server(uvicorn.Server):
    def __init__(
        self, config: uvicorn.Config, feed: ChangeFeed, on_ready: Callable[[], None]
    ) -> None:
        super().__init__(config)
        self._feed, self._on_ready = feed, on_ready

    async def main_loop(self) -> None:
        # Event streams never end by themselves, and shutting down waits for every reply.
        await self._feed.start()
        try:
            self._on_ready()
            await super().main_loop()
        finally:
            await self._feed.stop()


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        option = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        cause = f"cannot listen on {host}, port {port}: {reason}"
        raise StoreError(cause, f"Choose another with {option}.") from None
    # Or a reply's body would wait 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
