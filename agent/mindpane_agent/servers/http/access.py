"""Who may call: decided from the headers alone, before any of a body is read."""

import hashlib
import hmac
import ipaddress
import re
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mindpane_agent.servers.http.responses import HttpError, failure_reply

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?")
_SAFETY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """Who may call. With no `token`, anyone; `hosts` and `origins` are allowed besides our own."""

    token: str | None = field(repr=False)
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    def check_site(self, headers: Headers) -> None:
        """Refuse a foreign Host or Origin, because a web page can send requests to loopback."""
        host = headers.get("host", "").lower()
        name = (match[1] or match[2]) if (match := _HOST.fullmatch(host)) else ""
        if not (is_loopback(name) or name in self.hosts):
            message = "that Host is not this server. To use it, start with --allow-host."
            raise HttpError(403, "foreign_host", message)
        origin = headers.get("origin")
        own = (f"http://{host}", f"https://{host}")
        if origin is not None and origin.lower() not in (*own, *self.origins):
            message = "that Origin may not call. To let it, start with --allow-origin."
            raise HttpError(403, "foreign_origin", message)

    def check_token(self, headers: Headers) -> None:
        if self.token is None:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        # Compare digests, so that the time taken does not reveal the token's length.
        digests = (hashlib.sha256(text.encode()).digest() for text in (given.strip(), self.token))
        if not hmac.compare_digest(*digests) or scheme.lower() != "bearer":
            message = "the token is missing or wrong. Send `Authorization: Bearer TOKEN`."
            raise HttpError(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})


class SiteGuard:
    """Outermost: refuses foreign sites, and puts the safety headers on every reply."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY_HEADERS)
            await send(message)

        app = self._app
        try:
            self._access.check_site(Headers(scope=scope))
        except HttpError as refusal:
            app = failure_reply(refusal, scope["path"])
        await app(scope, receive, send_safely)


class TokenGuard:
    """Requires the token on every path but the `public` ones, so no new route can forget it."""

    def __init__(self, app: ASGIApp, access: Access, public: frozenset[str]) -> None:
        self._app, self._access, self._public = app, access, public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        try:
            if scope["path"] not in self._public:
                self._access.check_token(Headers(scope=scope))
        except HttpError as refusal:
            app = failure_reply(refusal, scope["path"])
        await app(scope, receive, send)
