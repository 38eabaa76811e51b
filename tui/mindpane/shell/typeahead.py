"""Deliver keys one at a time, each after the one before it has had its effect.

Textual sends a burst of keys to whatever has focus at that instant. Typed quickly or over a slow
link, `/model` would then reach a list as six shortcuts.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.widget import Widget

Typed = events.Key | events.Paste
_PATIENCE_SECONDS = 1.5


class TypeAhead:
    """The queue of keys. A key that starts one of the `movers`, which move focus, waits for it."""

    def __init__(
        self,
        app: App[Any],
        deliver: Callable[[Typed], Awaitable[None]],
        movers: Collection[str],
    ) -> None:
        self._app, self._deliver, self._movers = app, deliver, movers
        self._waiting: deque[Typed] = deque()
        self._typed_into: Widget | None = None
        self._is_held = False

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    @property
    def _focused(self) -> Widget | None:
        return self._app.focused if self._app.screen_stack else None

    def hold(self) -> None:
        """Keep all keys back until `release`."""
        self._is_held = True

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._app.run_worker(self._drain(), name="keys", group="keys")

    def add(self, event: Typed) -> None:
        if self._is_held or self._waiting or not self._typed(event):
            self._waiting.append(event)
            if len(self._waiting) == 1 and not self._is_held:
                self._app.run_worker(self._drain(), name="keys", group="keys")

    def _typed(self, event: Typed) -> bool:
        """Send a key straight to the input that has focus. Return False if it is not text."""
        focused = self._focused
        if not (focused and isinstance(event, events.Key)):
            return False
        if is_text := focused.check_consume_key(event.key, event.character):
            focused.post_message(event)
            self._typed_into = focused
        return is_text

    async def _drain(self) -> None:
        app = self._app
        while self._waiting and app.screen_stack:
            event = self._waiting[0]
            if not self._typed(event):
                if typed_into := self._typed_into:
                    self._typed_into = None
                    await self._settle([typed_into, *typed_into.ancestors_with_self], app.workers)
                    continue
                path, earlier = (app.focused or app.screen).ancestors_with_self, set(app.workers)
                await self._deliver(event)
                # The key bubbles up this path, and then so may a message that it caused.
                await self._settle([*path, *path, self._focused or app, app], earlier)
            self._waiting.popleft()

    async def _settle(self, path: list[DOMNode], earlier: Iterable[object]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                for node in path:
                    await _caught_up(node)
                while self._app.screen_stack and self._is_unsettled(earlier):
                    await asyncio.sleep(0.002)

    def _is_unsettled(self, earlier: Iterable[object]) -> bool:
        if len(self._app.screen_stack) > 1:
            return self._app.screen.focused is None
        started = (worker for worker in self._app.workers if worker not in earlier)
        return any(worker.name in self._movers and not worker.is_finished for worker in started)


async def _caught_up(node: DOMNode) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        while not done.is_set() and node.is_running and node.is_attached:
            with suppress(TimeoutError):
                async with asyncio.timeout(0.02):
                    await done.wait()
