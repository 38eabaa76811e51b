"""The prompt: several lines, history, a draft, a queue, and completion of commands and mentions."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from mindpane.commands import split_command
from mindpane.presentation.sanitize import one_line
from mindpane.runtime.keys import action
from mindpane.runtime.workers import in_worker
from mindpane.shell.completion import Completion
from mindpane.shell.suggestions import earlier_prompts, image_mention
from mindpane.widgets.draft_keeper import DraftKeeper
from mindpane.widgets.editor import Editor
from mindpane.widgets.text import MUTED, line
from mindpane_store import Store
from mindpane_store.files.drafts import Draft

_SESSIONS_IN_HISTORY = 5
_SEARCH = "/earlier "
_INVITATION, _AWAY = "Message, or / for commands", "The keys are in the pane above. Esc goes back."

_SEARCH_INVITATION = "Search, or / for commands. Tab goes to the list."
_MOST_SHOWN = 3


class Queue(Widget):
    """The messages that wait, above the prompt, for the reply to end."""

    DEFAULT_CSS = "Queue { height: auto; padding: 0 1; }"

    def __init__(self) -> None:
        super().__init__()
        self.texts: tuple[str, ...] = ()
        self.display = False

    def hold(self, *texts: str) -> None:
        self.texts, self.display = texts, bool(texts)
        self.refresh(layout=True)

    def render(self) -> Content:
        hidden = max(0, len(self.texts) - _MOST_SHOWN)
        rows = []
        for number, text in enumerate(self.texts[hidden:], hidden + 1):
            start = line(f"queued {number}", "$text-accent") + "  "
            end = line("↑ takes back" if number == len(self.texts) else "", MUTED)
            room = max(1, self.size.width - start.cell_length - end.cell_length - 1)
            said = line(one_line(text, 300)).truncate(room, ellipsis=True, pad=True)
            rows.append(Content.assemble(start, said, " ", end))
        return Content("\n").join(rows)


class Prompt(Editor):
    BINDINGS = [
        Binding("enter", "submit", "Send", priority=True),
        Binding("tab", "app.to_pane", "To the pane"),
        action("new_line"),
        action("earlier", "Earlier"),
        Binding("pageup", "app.scroll_pane(-1)", show=False),
        Binding("pagedown", "app.scroll_pane(1)", show=False),
    ]

    @dataclass
    class Submitted(Message):
        text: str

    def __init__(
        self, store: Store, completion: Completion, on_typing: Callable[[str], None]
    ) -> None:
        super().__init__(placeholder=_INVITATION)
        self._store, self.completion, self._on_typing = store, completion, on_typing
        self._draft_file = store.draft(store.data_dir / "prompt", str(store.project_dir))
        self._drafts = DraftKeeper(self)
        self._sent: list[str] = []
        self._has_older_history = False
        self._recalled = 0  # How far back in `_sent` the text is from; 0 for new text.
        self._unsent, self._invitation = "", _INVITATION
        self.queue = Queue()

    def start(self, text: str) -> None:
        """Begin a command or an edit. A message that was being typed comes back afterwards."""
        self._unsent, self._recalled = self.unsent, 0
        self._fill(text)
        self.screen.set_focus(self)

    def put_back(self, text: str) -> None:
        """Return text that could not be acted on, without losing what was typed since."""
        if split_command(text) and self.value:
            self.start(text)
        elif split_command(self.value):
            self._unsent = "\n".join(filter(None, (text, self._unsent)))
            self._keep_draft()
        else:
            self._fill(f"{text}\n{self.value}" if self.value else text)

    @property
    def unsent(self) -> str:
        """The message that is being typed, even while a command stands in its place."""
        is_borrowed = self.value.startswith("/") or self._is_recalled
        return "\n".join(filter(None, (self._unsent, "" if is_borrowed else self.value)))

    @property
    def _is_recalled(self) -> bool:
        return bool(self._recalled) and self.value == self._sent[-self._recalled]

    def set_queue(self, *texts: str) -> None:
        self.queue.hold(*texts)
        self._keep_draft()

    def take_back(self) -> None:
        """Return all that is queued to the prompt."""
        if texts := self.queue.texts:
            self.set_queue()
            self.put_back("\n".join(texts))

    def drop_edit(self) -> None:
        """Give up an edit. The up arrow brings it back."""
        self._sent += filter(str.strip, [self.value])
        self._recalled = 0
        self.clear_command()

    def clear_command(self) -> None:
        self._fill(self._unsent)
        self._unsent = ""

    @in_worker
    async def restore_draft(self) -> None:
        draft = await asyncio.to_thread(self._draft_file.load)
        if draft and draft.text:
            if self.value.startswith("/") or not self.has_focus:
                self._unsent = draft.text
            if not self.value.startswith("/"):
                self._unsent = ""
                self.put_back(draft.text)

    def action_submit(self) -> None:
        text = self.value
        if (suggestion := self.completion.chosen(text, self._after_cursor)) is not None:
            text = suggestion.text
            if not suggestion.complete:
                self._fill(text, suggestion.after)
                return
        if text.strip():
            self._sent.append(text)
            self._recalled = 0
            self.clear_command()
            self.post_message(self.Submitted(text))

    def action_earlier(self) -> None:
        if self.value.startswith(_SEARCH) and self.completion.display:
            self.completion.step(1)
        else:
            self.start(_SEARCH)

    def action_new_line(self) -> None:
        self.insert("\n")

    def action_cursor_up(self, select: bool = False) -> None:
        if self.completion.display and not self._recalled:
            self.completion.step(-1)
        elif self.queue.texts and not self.value:
            *rest, last = self.queue.texts
            self._fill(last)
            self.set_queue(*rest)
        elif not select and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        else:
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if self.completion.display and not self._recalled:
            self.completion.step(1)
        elif (
            not select
            and self._recalled
            and self.navigator.is_last_wrapped_line(self.cursor_location)
        ):
            self._recall(-1)
        else:
            super().action_cursor_down(select)

    def check_consume_key(self, key: str, character: str | None = None) -> bool:
        """Leave `?` to the help key while the prompt is empty."""
        return super().check_consume_key(key, character) and (character != "?" or bool(self.text))

    def on_key(self, event: events.Key) -> None:
        if event.key == "tab" and self.completion.display and self.completion.current:
            self._fill(self.completion.current.text, self.completion.current.after)
        elif event.key == "question_mark" and not self.text:
            self.app.call_later(self.app.run_action, "help")
        else:
            return
        event.stop()
        event.prevent_default()

    def on_text_area_changed(self, event: Message) -> None:
        event.stop()
        self.completion.offer("" if self._is_recalled else self.value, self._after_cursor)
        self._on_typing(self.value)
        self._keep_draft()

    def _keep_draft(self) -> None:
        message = "\n".join(filter(None, (*self.queue.texts, self.unsent)))
        self._drafts.keep(self._draft_file, Draft("", message) if message.strip() else None)

    def on_focus(self) -> None:
        self.placeholder = self._invitation

    def invite(self, *, to_search: bool) -> None:
        """Say what typed words will do."""
        self._invitation = _SEARCH_INVITATION if to_search else _INVITATION
        if self.placeholder != _AWAY:
            self.placeholder = self._invitation

    def on_blur(self) -> None:
        if self.screen.focused not in (None, self):  # With None, the terminal itself lost focus.
            self.placeholder = _AWAY
        self.completion.offer("")

    def on_unmount(self) -> None:
        self._drafts.flush()

    @property
    def _after_cursor(self) -> str:
        return self.get_text_range(self.cursor_location, self.document.end)

    def prepare_paste(self, text: str) -> str:
        """Turn an image's pasted path, which dropping one gives, into a mention."""
        before = self.get_text_range((0, 0), self.cursor_location)
        if not (before.startswith("/") or before.endswith("@")) and (word := image_mention(text)):
            text = f" {word} " if before[-1:].strip() else f"{word} "
        return super().prepare_paste(text)

    def _fill(self, text: str, after: str = "") -> None:
        self.value = text
        self.move_cursor(end := self.document.end)
        if after:
            self.insert(after)
            self.move_cursor(end)

    @in_worker
    async def _recall(self, steps: int) -> None:
        if not self._has_older_history and self._recalled + steps > len(self._sent):
            self._has_older_history = True
            older = await asyncio.to_thread(earlier_prompts, self._store, _SESSIONS_IN_HISTORY)
            self._sent = [text for text in reversed(older) if text not in self._sent] + self._sent
        if not 0 <= self._recalled + steps <= len(self._sent):
            return
        if not self._recalled:
            self._unsent = self.unsent
        self._recalled += steps
        if self._recalled:
            self._fill(self._sent[-self._recalled])
        else:
            self.clear_command()
