"""Notices, between the pane and the prompt. They cover nothing and never take focus."""

import asyncio
from contextlib import suppress

from textual.content import Content
from textual.widget import Widget

from mindpane.presentation.sanitize import one_line
from mindpane.runtime.keys import KEYS, key_label
from mindpane.runtime.messages import Notice, RunCommand
from mindpane.runtime.workers import in_worker
from mindpane.widgets.text import MUTED
from mindpane_store import StoreError

_SECONDS = {"information": 5, "warning": 20, "error": 30}
_MARKS = {
    "information": ("●", "$text-primary"),
    "warning": ("▲", "$text-warning"),
    "error": ("✕", "$text-error"),
}
_MOST_SHOWN = 2


def _replaces(new: Notice, old: Notice) -> bool:
    """Return True if two notices say the same or share a topic, or if both are passing news."""
    are_passing = all(n.level == "information" and n.text and not n.command for n in (new, old))
    return are_passing or old.text == new.text or bool(new.topic and old.topic == new.topic)


class Notices(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self.notices: list[Notice] = []
        self.keymap: dict[str, str] = {}
        self.display = False

    @property
    def offer(self) -> Notice | None:
        return next((notice for notice in reversed(self.notices) if notice.command), None)

    def key_for(self, action: str) -> str:
        return key_label(self.keymap.get(action, KEYS[action][0]))

    def add(self, notice: Notice) -> None:
        self.notices = [old for old in self.notices[-20:] if not _replaces(notice, old)]
        if notice.text:
            self.notices.append(notice)
            if not notice.command:
                self.set_timer(_SECONDS[notice.level], lambda: self._remove(notice))
        self._redraw()

    def withdraw(self, topic: str) -> None:
        self.add(Notice("", topic=topic))

    def recheck(self) -> None:
        if any(notice.holds for notice in self.notices):
            self._recheck()

    @in_worker
    async def _recheck(self) -> None:
        for notice in list(self.notices):
            with suppress(StoreError):  # The file's own pane reports that.
                if notice.holds and not await asyncio.to_thread(notice.holds):
                    self._remove(notice)

    def clear_passing(self) -> None:
        """Remove the notices that offer no command, since the user has moved on."""
        self.notices = [notice for notice in self.notices if notice.command]
        self._redraw()

    def action_accept(self) -> None:
        if notice := self.offer:
            self._remove(notice)
            self.post_message(RunCommand(notice.command))

    def action_dismiss(self) -> None:
        if self.notices:
            self._remove(self.notices[-1])

    def render(self) -> Content:
        # One offer at a time, since one key accepts it.
        current = [n for n in self.notices if not n.command or n is self.offer]
        return Content("\n").join(map(self._line, current[-_MOST_SHOWN:]))

    def _line(self, notice: Notice) -> Content:
        mark, style = _MARKS[notice.level]
        text = Content.assemble(
            (f"{mark} ", style),
            (one_line(notice.text, 500), style if notice.level == "error" else ""),
        )
        if not notice.command:
            return text
        accept, dismiss = self.key_for("accept_notice"), self.key_for("dismiss_notice")
        yes = Content.styled(f"{accept}\u00a0{notice.offer}", "bold $text-primary")
        no = Content.styled(f"{dismiss}\u00a0Skip", MUTED)
        return Content("  ").join(
            [text, yes.stylize("@click=accept"), no.stylize("@click=dismiss")]
        )

    def _remove(self, notice: Notice) -> None:
        self.notices = [other for other in self.notices if other is not notice]
        self._redraw()

    def _redraw(self) -> None:
        if self.display or self.notices:
            self.display = bool(self.notices)
            self.refresh(layout=True)
