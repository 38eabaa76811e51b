"""A session's messages, to read, search and copy from."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.message import Message as UiMessage
from textual.strip import Strip

from mindpane.presentation.formatting import counted
from mindpane.presentation.session_facts import turn_facts
from mindpane.runtime.keys import action
from mindpane.widgets import finder
from mindpane.widgets.document import Document
from mindpane.widgets.message_block import MessageBlock
from mindpane_store import Message
from mindpane_store.model.sessions.actions import Action

_SCROLL_STEP = 3


@dataclass(frozen=True)
class _Conversation:
    """The saved messages, then any that is arriving. A block is made only when it is in view."""

    messages: Sequence[Message] = ()
    assistant: str = ""
    project: str = ""
    pages: Mapping[int, int] = field(default_factory=dict)
    live: Message | None = None

    def __len__(self) -> int:
        return len(self.messages) + (self.live is not None)

    def __getitem__(self, index: int) -> MessageBlock:
        message = self._message(index)
        assert message
        page, is_live = self.pages.get(index, 0), index == len(self.messages)
        name = "summary" if message.is_summary else {"user": "you"}.get(message.role, message.role)
        block = MessageBlock(message, name, self.project, "", page, is_live)
        if message.role != "assistant":
            return block
        block = block._replace(name="" if self._reply(index - 1) else self.assistant)
        if following := self._reply(index + 1):
            return block._replace(is_joined=not following.content)
        start = next(n for n in range(index, -1, -1) if not self._reply(n - 1))
        footer = "" if is_live else turn_facts(self.messages[start : index + 1])
        return block._replace(footer=footer)

    def _message(self, index: int) -> Message | None:
        if 0 <= index < len(self.messages):
            return self.messages[index]
        return self.live if index == len(self.messages) else None

    def _reply(self, index: int) -> Message | None:
        message = self._message(index)
        return message if message and message.role == "assistant" else None


class Transcript(Document):
    """A view of messages, in which up and down move between them. Chat and the preview use it."""

    GUTTER = 1
    DEFAULT_CSS = "Transcript { padding: 0; }"
    BINDINGS = [
        Binding("up", "step(-1)", show=False),
        Binding("down", "step(1)", show=False),
        action("open", "Fold"),
        action("next_match", "Next"),
        action("previous_match", "Previous"),
        action("previous_prompt", "Prompt ↑"),
        action("next_prompt", "↓"),
        action("copy"),
        action("copy_code", "Code"),
    ]

    class Found(UiMessage):
        """Posted when `matches` has changed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.cursor = -1
        self.marked: int | None = None  # A message that is highlighted even without the focus.
        self.assistant, self.project = "agent", ""
        self._pattern: re.Pattern[str] | None = None
        self._places: list[finder.MatchPage] = []
        # The index of the current match in `_places`, and its line in the block.
        self._match = 0, 0
        self._copied = -1, 0  # The message and the code block that were copied last.
        self._shown = _Conversation()
        self._is_marked = False

    @property
    def current(self) -> Message | None:
        messages = self._shown.messages
        return messages[self.cursor] if 0 <= self.cursor < len(messages) else None

    @property
    def place(self) -> int:
        """The index of the message that a key acts on."""
        self._keep_cursor_in_view()
        return self.cursor

    def show_messages(
        self, messages: Sequence[Message], *, keep_place: bool = False, at: int | None = None
    ) -> None:
        """Show the end, or the message with index `at`, or with `keep_place` what was in view."""
        pages = self._shown.pages if keep_place else {}
        if not keep_place:
            self.cursor, self._is_marked = -1, at is not None
            self._pattern = None
        if not keep_place or len(messages) < len(self._shown.messages):
            self._places = []
        self._redraw(
            _Conversation(messages, self.assistant, self.project, pages), keep_place=keep_place
        )
        if at is not None and messages:
            self.cursor = max(0, min(at, len(messages) - 1))
            self.reveal(self.cursor)

    def show_live(self, message: Message | None) -> None:
        """Show a reply that is still arriving, after the saved messages."""
        self._redraw(replace(self._shown, live=message))

    def _redraw(self, shown: _Conversation, *, keep_place: bool = True) -> None:
        self._shown = shown
        self.show(shown, keep_place=keep_place, at_end=True)

    def gutter_of(self, index: int) -> Strip:
        marked = index == self.cursor >= 0 and (self.has_focus or self._is_marked or self._places)
        return Strip([Segment("▎" if marked or index == self.marked else " ")], 1)

    def decorated(self, index: int, number: int, line: Strip) -> Strip:
        if not (self._pattern and self._places):
            return line
        place, offset = self._match
        is_current = number == self.span_of(self._places[place][0])[0] + offset
        return finder.marked(line, self._pattern, is_current=is_current)

    @property
    def matches(self) -> str:
        """The state of the search, in words, such as "no match"."""
        if not self._places:
            return "no match" if self._pattern else ""
        return f"found: {self._match[0] + 1:,} of {counted(len(self._places), 'message')}"

    async def find(self, text: str) -> None:
        """Go to the first match from the view on, or else to the last."""
        pattern, shown = finder.pattern_of(text) if text else None, self._shown
        blocks = (MessageBlock(message, "") for message in shown.messages)
        places = await asyncio.to_thread(finder.places, blocks, pattern) if pattern else []
        if places and places[-1][0] >= len(self._shown.messages):
            return  # Another session was opened meanwhile.
        self._pattern, self._places = pattern, places
        if places:
            first = bisect_left(places, (self.block_at(self.scroll_offset.y), 0))
            self._go_to_match(min(first, len(places) - 1), 1)
        self._tell_matches()

    def step_match(self, direction: int) -> None:
        if self._places:
            place, line = self._match
            if not self._go_to_match(place, direction, line):
                self._go_to_match((place + direction) % len(self._places), direction)
            self._tell_matches()

    def _go_to_match(self, place: int, direction: int, beyond: int | None = None) -> bool:
        """Go to the next matching line of a place after `beyond`. Return False if it has none."""
        index, page = self._places[place]
        if page != self._shown.pages.get(index, 0) and (page or self._shown.pages[index] > 1):
            self._redraw(replace(self._shown, pages={**self._shown.pages, index: page}))
        texts = enumerate(line.text for line in self._drawn(index))
        lines = [n for n, text in texts if self._pattern and self._pattern.search(text)]
        lines = [n for n in lines[::direction] if beyond is None or (n - beyond) * direction > 0]
        if not lines and beyond is not None:
            return False
        self._match, self.cursor = (place, lines[0] if lines else 0), index
        self.reveal(index, self._match[1] - self.size.height // 3)
        return True

    def _tell_matches(self) -> None:
        self.refresh()
        self.refresh_bindings()
        self.post_message(self.Found())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._places) or not action.endswith("_match")

    def action_next_match(self) -> None:
        self.step_match(1)

    def action_previous_match(self) -> None:
        self.step_match(-1)

    def action_next_prompt(self) -> None:
        self._go_to_prompt(range(self.place + 1, len(self._shown.messages)))

    def action_previous_prompt(self) -> None:
        self._go_to_prompt(range(self.place - 1, -1, -1))

    def _go_to_prompt(self, indexes: range) -> None:
        index = next((n for n in indexes if self._shown.messages[n].role == "user"), None)
        if index is not None:
            self.cursor = index
            self.reveal(index)

    def on_focus(self) -> None:
        self._keep_cursor_in_view()
        self.refresh()

    def on_blur(self) -> None:
        self._is_marked = False
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            number = offset.y + self.scroll_offset.y
            self.cursor = min(self.block_at(number), len(self._shown.messages) - 1)
            if self._line(number)[1].text.lstrip()[:1] in ("▸", "▾"):
                self.action_open()
            self.refresh()

    def action_step(self, direction: int) -> None:
        self._keep_cursor_in_view()
        top, bottom = self.scroll_offset.y, self.scroll_offset.y + self.size.height
        start, stop = self.span_of(self.cursor)
        if start >= top if direction < 0 else stop <= bottom:
            self.cursor = max(0, min(self.cursor + direction, len(self._shown.messages) - 1))
            start, stop = self.span_of(self.cursor)
        hidden = top - start if direction < 0 else stop - bottom
        if hidden > 0:
            lines = hidden if stop - start <= self.size.height else min(hidden, _SCROLL_STEP)
            self.scroll_to(y=top + direction * lines, animate=False, immediate=True)
        self.refresh()

    def action_open(self) -> None:
        self._keep_cursor_in_view()
        if self.current:
            block = self._shown[self.cursor].unfolded()
            self._redraw(replace(self._shown, pages={**self._shown.pages, self.cursor: block.page}))
            if block.pages > 1:
                self.reveal(self.cursor)

    def action_copy(self) -> None:
        self._keep_cursor_in_view()
        if message := self.current:
            self.app.copy_to_clipboard(
                message.content or "\n".join(Action(c).output for c in message.tool_calls)
            )
            when: datetime | None = message.timestamp
            self.notify(
                "Copied the message" + (f" of {when.astimezone():%d %b %H:%M}." if when else ".")
            )

    def action_copy_code(self) -> None:
        """Copy the message's next code block or command."""
        from mindpane.widgets.markdown import code_blocks

        self._keep_cursor_in_view()
        message = self.current
        blocks = code_blocks(message.content) if message else []
        actions = map(Action, message.tool_calls if message else ())
        blocks += (action.command for action in actions if action.kind == "command")
        if not blocks:
            self.notify("This message has no code block.")
            return
        index, number = self._copied
        number = (number + 1) % len(blocks) if index == self.cursor else 0
        self._copied = self.cursor, number
        self.app.copy_to_clipboard(blocks[number])
        which = f"code block {number + 1} of {len(blocks)}" if blocks[1:] else "the code block"
        self.notify(f"Copied {which}.")

    def _keep_cursor_in_view(self) -> None:
        top = self.scroll_offset.y
        first, last = self.block_at(top), self.block_at(top + self.size.height - 1)
        wanted = last if self.cursor < 0 else max(first, min(self.cursor, last))
        self.cursor = min(wanted, len(self._shown.messages) - 1)
