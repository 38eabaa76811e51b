"""Decide where each key goes, so that typed words never act as commands.

In a list, a letter that changes something waits for Enter. A second letter, or one that means
nothing there, shows that words are being typed, and they go to the prompt. A key that does not
apply just now says why, and waits in the same way.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from textual import events
from textual.binding import Binding, Keymap
from textual.screen import Screen
from textual.widget import Widget

from mindpane.panes.base import Pane
from mindpane.runtime.keys import waits_for_enter
from mindpane.shell.bars import Hints
from mindpane.shell.pane_switcher import PaneSwitcher
from mindpane.shell.prompt import Prompt
from mindpane.widgets.dialogs import Question

_EDITS = {"backspace": "delete_left", "ctrl+j": "new_line", "shift+enter": "new_line"}


class _Held(NamedTuple):
    letter: events.Key
    focused: Widget | None
    applies: bool = True


def _refusal(focused: Widget | None, key: str, keymap: Keymap) -> tuple[Binding, str] | None:
    """Return the pane's binding for a key that is unavailable just now, and the reason."""
    if not focused or focused.check_consume_key("a", "a"):
        return None
    for pane in (node for node in focused.ancestors_with_self if isinstance(node, Pane)):
        for binding in pane.actions():
            if key in keymap.get(binding.id or "", binding.key).split(","):
                return binding.with_key(key), pane.why_not(binding.action)
    return None


class KeyRouter:
    def __init__(
        self,
        panes: PaneSwitcher,
        prompt: Prompt,
        hints: Hints,
        deliver: Callable[[events.Event], Awaitable[None]],
        keymap: Callable[[], Keymap],
    ) -> None:
        self._panes, self._prompt, self._hints, self._deliver = panes, prompt, hints, deliver
        self._keymap = keymap
        self._held: _Held | None = None

    def drop_held(self) -> None:
        if self._held:
            self._held = None
            self._hints.ask(None)

    def follow_focus(self) -> None:
        if self._held and self._held.focused is not self._prompt.screen.focused:
            self.drop_held()

    async def route(self, event: events.Key | events.Paste) -> None:
        self.follow_focus()
        held, screen = self._held, self._prompt.app.screen
        self.drop_held()
        if isinstance(screen, Question):
            await self._past_question(screen, event)
        elif screen is not self._prompt.screen:
            await self._deliver(event)
        elif isinstance(event, events.Paste):
            self._text_input(screen)
            await self._deliver(event)
        elif held and (held.applies or held.letter.is_printable):
            await self._after_letter(held, event)
        elif screen.focused is self._prompt:
            await self._in_prompt(event)
        else:
            await self._in_pane(screen, event)

    async def _in_pane(self, screen: Screen[Any], event: events.Key) -> None:
        active = screen.active_bindings.get(event.key)
        if not active and (refusal := _refusal(screen.focused, event.key, self._keymap())):
            self._held = _Held(event, screen.focused, applies=False)
            self._hints.ask(*refusal)
        if not event.is_printable:
            await self._deliver(event)
        elif not active:
            if not self._held:
                self._type(event)
        elif waits_for_enter(active.binding):
            self._held = _Held(event, screen.focused)
            self._hints.ask(active.binding)
        else:
            await self._deliver(event)

    async def _after_letter(self, held: _Held, event: events.Key) -> None:
        if event.key == "enter":
            if held.applies:
                await self._deliver(held.letter)
            else:
                await self.route(held.letter)
        elif event.is_printable:
            self._type(held.letter, event)
        elif event.key not in ("escape", "backspace"):
            await self._deliver(event)

    async def _in_prompt(self, event: events.Key) -> None:
        """Pass Enter and the arrows from an empty prompt to the pane above it."""
        is_idle = not self._prompt.text and self._panes.current is not self._panes.chat
        if is_idle and event.key in ("enter", "up", "down"):
            self._panes.current.focus_main()
            if event.key == "enter":
                return
        await self._deliver(event)

    def _type(self, *keys: events.Key) -> None:
        target = self._text_input(self._prompt.screen)
        for key in keys:
            target.post_message(key)

    def _text_input(self, screen: Screen[Any]) -> Widget:
        """Return the input that has focus on `screen`, or else focus and return the prompt."""
        if screen.focused and screen.focused.check_consume_key("a", "a"):
            return screen.focused
        self._prompt.screen.set_focus(self._prompt)
        return self._prompt

    async def _past_question(self, question: Question, event: events.Key | events.Paste) -> None:
        """Send typing on to the prompt when a question has opened in the middle of a sentence."""
        if isinstance(event, events.Paste):
            self._prompt.paste(event.text)
        elif question.answers_to(event.key) or not (event.is_printable or event.key in _EDITS):
            await self._deliver(event)
        else:
            target = self._text_input(self._prompt.app.screen_stack[-2])
            if event.is_printable:
                target.post_message(event)
            else:
                target.call_later(target.run_action, _EDITS[event.key])
