"""Signing in to a remote server. Its tokens and our registration are kept in the keyring alone."""

import asyncio
import hashlib
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
import keyring
from mcp.client import oauth

from mindpane_agent.mcp_client.launch import Launch
from mindpane_store import InvalidValueError, Store, StoreError
from mindpane_store.files.lease import Lease

_SERVICE = "mindpane MCP"
_SIGNED_IN = "MCP sign-ins"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_USE_A_HEADER = "Or put a token in the server's Authorization header."


def uses_proxy(url: str) -> bool:
    return httpx2.URL(url).host not in _LOOPBACK


class _Keyring:
    """The SDK's `OAuthStore` on the keyring, with a lock because keyrings lack compare-and-set."""

    def __init__(self, store: Store) -> None:
        self._lock = store.approvals.path.with_name("keyring.lock")

    async def get(self, key: oauth.StoreKey, /) -> str | None:
        return await asyncio.to_thread(self._get, str(key))

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await asyncio.to_thread(self._set, str(key), expected, value, ttl)

    def _get(self, key: str) -> str | None:
        value, expiry = json.loads(keyring.get_password(_SERVICE, key) or "[null, null]")
        return value if expiry is None or time.time() < expiry else None

    def _set(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        with Lease(self._lock).holding(30, TimeoutError()):
            if self._get(key) != expected:
                return False
            if value is None:
                keyring.delete_password(_SERVICE, key)
            else:
                keyring.set_password(_SERVICE, key, json.dumps([value, ttl and time.time() + ttl]))
            return True


class SignIn:
    """The saved sign-in for one URL. A server whose URL is changed is not sent the old token."""

    def __init__(self, store: Store, launch: Launch) -> None:
        self._store, self._launch = store, launch
        self._subject = hashlib.sha256(launch.url.encode()).hexdigest()
        self.has_header = "authorization" in map(str.lower, launch.headers)

    def auth(self) -> oauth.UserAuth | None:
        """Return authentication that refreshes tokens, and never opens a browser.

        None before a sign-in, as a look into a locked keyring would ask for its password.
        """
        is_signed_in = not self.has_header and self._store.approvals.has(_SIGNED_IN, self._subject)
        return self._auth() if is_signed_in else None

    async def log_in(self, seconds: float) -> None:
        async with self._explained("sign in to") as auth:
            if self.has_header:
                cause = f"the server {self._launch.server.name!r} has an Authorization header"
                raise InvalidValueError(cause, "Remove it from the definition to sign in instead.")
            await oauth.authorize_in_browser(auth, timeout=seconds)
        self._store.approvals.grant(_SIGNED_IN, self._subject)

    async def log_out(self) -> bool | None:
        """Delete the tokens. Return whether the server revoked them, or None if there were none."""
        if not self._store.approvals.has(_SIGNED_IN, self._subject):
            return None
        async with self._explained("sign out of") as auth:
            is_revoked = await auth.delete_tokens()
        self._store.approvals.revoke(_SIGNED_IN, self._subject)
        return is_revoked

    def _auth(self) -> oauth.UserAuth:
        url = self._launch.url
        app = oauth.OAuthApp(
            "mindpane",
            store=_Keyring(self._store),
            http_client_factory=lambda: httpx2.AsyncClient(trust_env=uses_proxy(url)),
        )
        return app.auth(url, user_id="mindpane")

    @asynccontextmanager
    async def _explained(self, action: str) -> AsyncIterator[oauth.UserAuth]:
        name = self._launch.server.name
        if not self._launch.server.is_remote:
            cause = f"the server {name!r} is a local command, which has no sign-in"
            raise InvalidValueError(cause, "Give it a token in its `env`.")
        self._launch.require_variables()
        try:
            await asyncio.to_thread(keyring.get_password, _SERVICE, self._subject)
        except Exception as error:  # Each keyring raises its own errors.
            cause = "there is no system keyring, or it is locked, and tokens are kept nowhere else"
            raise StoreError(cause, f"Start or unlock one. {_USE_A_HEADER}") from error
        try:
            yield self._auth()
        except oauth.OAuthError as error:
            cause = self._launch.sanitize(f"cannot {action} {name}: {error}")
            raise StoreError(cause, f"Try again. {_USE_A_HEADER}") from None
