"""Questions that need an answer. Await them in a `@in_worker`; Esc gives None."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.dom import DOMNode
from textual.events import Key
from textual.screen import ModalScreen
from textual.widgets import Button, Input

from mindpane.runtime.keys import action, key_label
from mindpane.widgets.document import Block, Document, text_blocks
from mindpane.widgets.editor import ControlSymbols
from mindpane.widgets.text import Label, line

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    """The base of all dialogs. A subclass defines `compose_body`."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 65%;
        & > Vertical {
            width: 90%; max-width: 96; height: auto; max-height: 95%;
            padding: 1 2; background: $background;
            border: round $primary; border-title-style: bold; border-subtitle-color: $text-muted;
        }
        .buttons { height: 1; margin-top: 1; }
        Button { margin-right: 2; min-width: 0; }
        Document { max-height: 60vh; padding: 0; }
    }
    """
    BINDINGS = [Binding("escape", "cancel", "Cancel")]
    HINT = "esc Cancel"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title, box.border_subtitle = line(self._heading), self.HINT
            yield from self.compose_body()

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def action_cancel(self) -> None:
        self.dismiss(None)

    async def answer(self, node: DOMNode) -> Result | None:
        """Show the dialog and return its answer. If the wait is cancelled, the dialog closes."""
        try:
            result: Result | None = await node.app.push_screen_wait(self)
        finally:
            if self.is_attached and self.is_current and node.app.is_running:
                self.dismiss(None)
        return result


class Choice(NamedTuple):
    """One answer. `key` is its id in `KEYS`, or a letter if it changes nothing yet."""

    key: str
    label: str


class Question(Dialog[str]):
    """A question that neither Enter nor a letter agrees to, since someone may still be typing."""

    AUTO_FOCUS, HINT = ".buttons", ""
    BINDINGS = [
        replace(action(name), action=f"choose('{name}')")
        for name in ("confirm", "alternative", "keep_both")
    ]

    def __init__(
        self, title: str, body: Sequence[Block], choices: Sequence[Choice], cancel: str
    ) -> None:
        super().__init__(title)
        self._body, self._choices = Document(body), [*choices, Choice("escape", cancel)]

    def compose_body(self) -> ComposeResult:
        self._body.styles.height = 1
        self._body.display = bool(self._body.blocks)
        yield self._body
        keys = {active.binding.id: key for key, active in reversed(self.active_bindings.items())}
        with Horizontal(classes="buttons") as row:
            row.can_focus = True
            for key, text in self._choices:
                label = line(key_label(keys.get(key, key)), "bold underline") + " " + line(text)
                yield (button := Button(label, name=key, compact=True))
                button.can_focus = False

    def on_mount(self) -> None:
        def fit() -> None:
            room = self.app.size.height * 3 // 5  # The box would grow by what does not fit.
            self._body.styles.height = max(1, min(room, self._body.virtual_size.height))

        self.watch(self._body, "virtual_size", fit)

    def answers_to(self, key: str) -> bool:
        return key in self.active_bindings or key in dict(self._choices)

    def on_key(self, event: Key) -> None:
        if event.character in dict(self._choices):
            event.stop()
            self.dismiss(event.character)
        elif scroll := {"up": -1, "down": 1, "pageup": -10, "pagedown": 10}.get(event.key):
            self._body.scroll_relative(y=scroll, animate=False)

    def action_choose(self, key: str | None) -> None:
        if key in dict(self._choices):
            self.dismiss(None if key == "escape" else key)

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        self.action_choose(event.button.name)


class _AskText(Dialog[str]):
    HINT = "enter OK · esc Cancel"

    BINDINGS = [replace(action("confirm"), priority=True)]

    def __init__(self, title: str, value: str, help: str, verb: str, **options: Any) -> None:
        super().__init__(title)
        self._verb = verb
        self._symbols, self._help = ControlSymbols(), help
        self._input = Input(self._symbols.hide(value), compact=True, **options)

    def compose_body(self) -> ComposeResult:
        yield self._input
        yield Label(self._help, classes="muted")

    def on_mount(self) -> None:
        if self._verb:
            key = next(k for k, a in self.active_bindings.items() if a.binding.id == "confirm")
            self.query_one(Vertical).border_subtitle = f"{key_label(key)} {self._verb} · esc Cancel"

    def on_input_submitted(self) -> None:
        if not self._verb:
            self.action_confirm()

    def action_confirm(self) -> None:
        self.dismiss(self._symbols.restore(self._input.value))


async def choose(
    node: DOMNode, title: str, body: str | Sequence[Block], *choices: Choice, cancel: str = "Cancel"
) -> str | None:
    blocks = (text_blocks(body) if body else []) if isinstance(body, str) else body
    return await Question(title, blocks, choices, cancel).answer(node)


def both_sides(mine: str, theirs: str) -> list[Block]:
    """Return the body of a question about text that was also changed on disk."""
    blocks: list[Block] = []
    for label, text, style in (("Yours", mine, "success"), ("On disk", theirs, "warning")):
        blocks += text_blocks(label, "muted") + text_blocks(text.rstrip("\n") or "(deleted)", style)
    return blocks + text_blocks("")


async def confirm(node: DOMNode, title: str, body: str | Sequence[Block], yes: str = "Yes") -> bool:
    """Ask for confirmation. Use it only for what has no undo, or what the user should see first."""
    return await choose(node, title, body, Choice("confirm", yes)) is not None


async def ask_text(
    node: DOMNode,
    title: str,
    value: str = "",
    *,
    help: str = "",
    verb: str = "",
    password: bool = False,
) -> str | None:
    """Ask for a line of text. With a `verb`, the confirm key answers, and Enter does not.

    Give one where a letter opens the dialog and any text would change something.
    """
    return await _AskText(title, value, help, verb, password=password).answer(node)
