"""Deliver keys one at a time, each after the one before it has had its effect.

Textual sends a burst of keys to whatever has focus at that instant. Typed quickly or over a slow
link, `/model` would then reach a list as six shortcuts, one of which deletes.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode

from mindpane.widgets.rows import FilterBox

_PATIENCE_SECONDS = 1.5
_RESULTS_FIRST_SECONDS = 0.1


class TypeAhead:
    """`movers` names the workers that move the focus. A key that starts one waits for it."""

    def __init__(
        self,
        app: App[Any],
        deliver: Callable[[events.Event], Awaitable[None]],
        movers: Collection[str],
    ) -> None:
        self._app, self._deliver, self._movers = app, deliver, movers
        self._waiting: deque[events.Event] = deque()
        self._another_came = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def add(self, event: events.Event) -> None:
        self._waiting.append(event)
        if len(self._waiting) == 1:
            self._app.run_worker(self._drain(), name="keys", group="keys")
        else:
            self._another_came.set()

    async def _drain(self) -> None:
        app = self._app
        while self._waiting and app.screen_stack:
            screen = app.screen
            path = (screen.focused or screen).ancestors_with_self
            earlier = set(app.workers)
            await self._deliver(event := self._waiting[0])
            if isinstance(path[0], FilterBox) and getattr(event, "is_printable", False):
                await self._let_results_go_first()
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    # The key bubbles up this path, and then so may a message that it caused.
                    for node in (*path, *path, app):
                        await _caught_up(node)
                    while app.screen_stack and self._is_unsettled(earlier):
                        await asyncio.sleep(0.002)
            self._waiting.popleft()

    async def _let_results_go_first(self) -> None:
        """Following a key up the tree slows the search it began, and only the next key needs it."""
        if len(self._waiting) == 1:
            self._another_came.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(_RESULTS_FIRST_SECONDS):
                    await self._another_came.wait()

    def _is_unsettled(self, earlier: Collection[object]) -> bool:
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
