"""The base class of every pane."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from textual import events, on
from textual.binding import Binding
from textual.containers import Vertical
from textual.timer import Timer
from textual.widget import Widget

from mindpane.presentation.sanitize import one_line
from mindpane.runtime.keys import QUESTIONS
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker, reporting_errors
from mindpane.widgets.rows import FilterBox, RowList
from mindpane_store.files.kinds import FileEvent, Kind

Owner = TypeVar("Owner", bound="Pane")


def on_selected(action: Callable[[Owner, Any], Awaitable[object]]) -> Callable[[Owner], None]:
    """Run an action as a worker, on the pane's `selected` item. With no such item, do nothing."""
    start = in_worker(action)
    return lambda pane: start(pane, item) if (item := pane.selected) else None


def stylesheet(module_file: str) -> str:
    """Read the `.tcss` file beside a pane's module, for its `DEFAULT_CSS`."""
    return Path(module_file).with_suffix(".tcss").read_text(encoding="utf-8")


class Pane(Vertical):
    """A pane of the app. It is created when first opened, and reloads only while in view."""

    WATCHES: ClassVar[frozenset[Kind]] = frozenset()
    # An explanation, shown beneath a pane that seldom fills a tall screen.
    ABOUT: ClassVar[str] = ""
    # For each action, why its key does nothing while it is unavailable.
    WHY_NOT: ClassVar[Mapping[str, str]] = {}
    # What a letter asks in this pane, by action, in place of `QUESTIONS`. {} is the `subject`.
    ASKS: ClassVar[Mapping[str, str]] = {}
    # How often to reload, for content that changes with time alone.
    POLL_SECONDS: ClassVar[float | None] = None
    # Below this width, the pane has the class `-stacked`.
    STACKS_BELOW: ClassVar[int] = 0

    rows: RowList[Any]  # The main list, in a pane that has one.

    def __init__(self, services: Services, **options: Any) -> None:
        super().__init__(**options)
        self.services, self.store = services, services.store
        self._unseen: set[FileEvent] | None = set()  # None when there is nothing to reload.
        self._reloading = asyncio.Lock()
        self._main: Widget | None = None
        self._poll: Timer | None = None

    async def reload(self, changes: set[FileEvent]) -> None:
        """Read the files again, in a thread. With no `changes`, anything may have changed.

        Calls never overlap. A `StoreError` becomes a notice.
        """

    async def enter(self, argument: str) -> None:
        """Act on the command's argument.

        It runs in a worker after `reload`, each time the pane opens.
        """

    def focus_main(self) -> None:
        """Focus the widget that last had focus in this pane, or else its first list."""
        shown = [
            w
            for w in self.query("*")
            if w.focusable and all(a.display for a in w.ancestors_with_self)
        ]
        shown.sort(key=lambda widget: (widget is not self._main, not isinstance(widget, RowList)))
        if shown:
            self.screen.set_focus(shown[0])

    def start_at(self, widget: Widget) -> None:
        """Choose the widget that gets this pane's focus, without taking it from the prompt."""
        self._main = widget
        if self.has_focus_within:
            self.screen.set_focus(widget)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget.has_focus:
            self._main = event.widget

    def on_row_list_highlighted(self, event: RowList.Highlighted) -> None:
        if event.rows.has_focus:
            self.refresh_bindings()

    def available(self) -> dict[str, object]:
        """Return whether each action is available now. One that is not named always is."""
        return {}

    @classmethod
    def actions(cls) -> list[Binding]:
        """Return the pane's bindings that come from the table of keys."""
        own = (b for base in reversed(cls.__mro__) for b in vars(base).get("BINDINGS", ()))
        return list({b.id: b for b in own if isinstance(b, Binding) and b.id}.values())

    def why_not(self, action: str) -> str:
        return self.WHY_NOT.get(action, "It does not apply to what is selected.")

    def question(self, binding: Binding) -> str:
        """Return what to ask before a letter acts: what will happen, and to what."""
        usual = QUESTIONS.get(binding.description, f"{binding.description} {{}}?")
        template = self.ASKS.get(binding.action, usual)
        subject = one_line(self.subject, 36)
        return template.format(f"“{subject}”" if subject else "this")

    @property
    def selected(self) -> Any:
        """The item that an `on_selected` action gets. By default, the main list's current one."""
        return self.rows.current

    @property
    def subject(self) -> str:
        """Name what the keys act on. By default, that is the row under the cursor."""
        shown = (r for r in self.query(RowList) if all(a.display for a in r.ancestors_with_self))
        rows = max(shown, key=lambda rows: rows.has_focus, default=None)
        return rows.current_name if rows else ""

    @property
    def offer(self) -> str:
        """Return the command that the accept key runs in this pane, if there is one."""
        return ""

    @property
    def searches_words(self) -> bool:
        """Return True if words typed in the prompt are a search here, and not a message."""
        return False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.available().get(action, True))

    def request_reload(self) -> None:
        """Reload after a write, without waiting for the watcher."""
        self.files_changed(set())

    async def write(self, work: Callable[..., object], *arguments: object, told: str = "") -> None:
        """Run a write in a thread, show the notice `told`, and reload."""
        await asyncio.to_thread(work, *arguments)
        if told:
            self.notify(told)
        self.request_reload()

    @on(events.Resize)
    def _stack_if_narrow(self) -> None:
        self.set_class(self.size.width < self.STACKS_BELOW, "-stacked")

    def on_show(self) -> None:
        if self.POLL_SECONDS and not self._poll:
            self._poll = self.set_interval(self.POLL_SECONDS, self.poll)

    def on_hide(self) -> None:
        if self._poll:
            self._poll.stop()
            self._poll = None

    def poll(self) -> None:
        self.request_reload()

    def files_changed(self, changes: set[FileEvent]) -> None:
        relevant = {change for change in changes if change.kind in self.WATCHES}
        if changes and not relevant:
            return
        everything = not changes or self._unseen == set()
        merged = relevant | (self._unseen or set())
        self._unseen = set() if everything or len(merged) > 1000 else merged
        if self.display:
            self._reload_soon()

    def opened(self, argument: str = "") -> None:
        """Reload the pane and pass it an argument. A pane that holds others calls this on them."""
        self._unseen, self._main = set(), None
        self._open(argument)

    @in_worker
    async def _open(self, argument: str) -> None:
        await self._catch_up()
        await self.enter(argument)

    @in_worker
    async def _reload_soon(self) -> None:
        if not self._reloading.locked():
            await self._catch_up()

    async def _catch_up(self) -> None:
        async with self._reloading:
            while self._unseen is not None and self.display:
                changes, self._unseen = self._unseen, None
                await reporting_errors(self, self.reload(changes))
                self.refresh_bindings()

    def action_filter(self) -> None:
        if box := self.query_one_optional(FilterBox):
            self.screen.set_focus(box)
