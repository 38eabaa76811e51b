"""Decide where each key goes, so that typed words never act as commands.

In a pane, a letter is a key and never reaches the prompt. One that changes something asks first,
and only the confirm key agrees. A letter that means nothing there shows that words are being typed
in the wrong place, so the rest of them and their Enter are dropped.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from textual import events
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import Widget

from mindpane.panes.base import Pane
from mindpane.presentation.history import undo_question
from mindpane.runtime.keys import asks_first, key_label
from mindpane.shell.bars import Hints
from mindpane.shell.notices import Notices
from mindpane.shell.pane_switcher import PaneSwitcher
from mindpane.shell.prompt import Prompt
from mindpane.widgets.dialogs import Question
from mindpane_store import StoreError

_EDITS = {"backspace": "delete_left", "ctrl+j": "new_line", "shift+enter": "new_line"}
_PAUSE_SECONDS = 1.5  # A pause this long ends a run of stray typing.
_STRAY = "The keys are in the pane. Esc goes to the prompt, and / starts a command."


class _Asked(NamedTuple):
    letter: events.Key
    binding: Binding
    focused: Widget | None
    question: str


def _takes_text(widget: Widget | None) -> bool:
    return bool(widget and widget.check_consume_key("a", "a"))


def _panes_of(focused: Widget | None) -> list[Pane]:
    return (
        [node for node in focused.ancestors_with_self if isinstance(node, Pane)] if focused else []
    )


class KeyRouter:
    def __init__(
        self,
        panes: PaneSwitcher,
        prompt: Prompt,
        hints: Hints,
        deliver: Callable[[events.Event], Awaitable[None]],
        notices: Notices,
    ) -> None:
        self._panes, self._prompt, self._hints, self._deliver = panes, prompt, hints, deliver
        self._notices = notices
        self._asked: _Asked | None = None
        self._stray_until = 0.0

    def cancel_question(self) -> None:
        self._asked = None
        self._hints.say()

    def follow_focus(self) -> None:
        if self._asked and self._asked.focused is not self._prompt.screen.focused:
            self.cancel_question()

    async def route(self, event: events.Key | events.Paste) -> None:
        self.follow_focus()
        asked, screen = self._asked, self._prompt.app.screen
        is_stray, self._stray_until = event.time < self._stray_until, 0
        self.cancel_question()
        if isinstance(screen, Question):
            await self._past_question(screen, event, is_stray)
        elif screen is not self._prompt.screen:
            await self._deliver(event)
        elif isinstance(event, events.Paste):
            await self._deliver(event) if _takes_text(screen.focused) else self._drop(event)
        elif screen.focused is self._prompt:
            await self._in_prompt(event)
        elif is_stray and event.key != "slash" and (event.is_printable or event.key == "enter"):
            self._drop(event)
        elif asked:
            await self._answer(asked, event)
        else:
            await self._in_pane(screen, event)

    async def _in_pane(self, screen: Screen[Any], event: events.Key) -> None:
        active = screen.active_bindings.get(event.key)
        is_refused = not active and self._explain_refusal(screen.focused, event.key)
        if not event.is_printable or _takes_text(screen.focused):
            await self._deliver(event)
        elif not active:
            if not is_refused:
                self._drop(event)
        elif asks_first(active.binding):
            question = await self._question(active.binding)
            self._ask(_Asked(event, active.binding, screen.focused, question))
        else:
            await self._deliver(event)

    def _explain_refusal(self, focused: Widget | None, key: str) -> bool:
        """Say why a key of the pane is unavailable just now. Return False if it is no such key."""
        for pane in () if _takes_text(focused) else _panes_of(focused):
            for binding in pane.actions():
                if key in self._notices.keymap.get(binding.id or "", binding.key).split(","):
                    reason = pane.why_not(binding.action)
                    self._hints.say(f"{key_label(key)} {binding.description}: {reason}")
                    return True
        return False

    async def _question(self, binding: Binding) -> str:
        if binding.description in ("Undo", "Undo last"):
            try:
                return await asyncio.to_thread(undo_question, self._panes.chat.store)
            except StoreError:  # The undo itself reports it.
                return "Take back the last change?"
        return [*_panes_of(self._prompt.screen.focused), self._panes.current][0].question(binding)

    def _ask(self, asked: _Asked) -> None:
        if asked.question:
            self._asked = asked
            self._hints.say(asked.question, self._notices.key_for("confirm"))
        else:
            self._hints.say("There is nothing to undo.")

    async def _answer(self, asked: _Asked, event: events.Key) -> None:
        if key_label(event.key) == self._notices.key_for("confirm"):
            # A reload may have put another row under the cursor.
            if (question := await self._question(asked.binding)) == asked.question:
                await self._deliver(asked.letter)
            else:
                self._ask(asked._replace(question=question))
        elif event.key == "enter":
            self._ask(asked)
        elif event.is_printable:
            self._drop(event)
        elif event.key not in ("escape", "backspace"):
            await self._deliver(event)

    def _drop(self, event: events.Key | events.Paste) -> None:
        self._stray_until = event.time + _PAUSE_SECONDS
        self._hints.say(_STRAY)

    async def _in_prompt(self, event: events.Key) -> None:
        """Pass Enter and the arrows from an empty prompt to the pane above it."""
        is_idle = not self._prompt.text and self._panes.current is not self._panes.chat
        if is_idle and event.key in ("enter", "up", "down"):
            self._panes.current.focus_main()
            if event.key == "enter":
                return
        await self._deliver(event)

    async def _past_question(
        self, question: Question, event: events.Key | events.Paste, is_stray: bool
    ) -> None:
        """Let typing go on in its input when a question has opened in the middle of a sentence."""
        target = self._prompt.app.screen_stack[-2].focused
        if isinstance(event, events.Paste):
            if target is self._prompt:
                self._prompt.paste(event.text)
        elif not (event.is_printable or event.key in _EDITS) or (
            question.answers_to(event.key) and not is_stray
        ):
            await self._deliver(event)
        elif not (target and _takes_text(target)):
            self._drop(event)
        elif event.is_printable:
            target.post_message(event)
        else:
            target.call_later(target.run_action, _EDITS[event.key])
