"""One labelled input of a form."""

from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input

from mindpane.widgets.editor import ControlSymbols, Editor
from mindpane.widgets.fields import FormField
from mindpane.widgets.text import MUTED, Label, line, plain
from mindpane_store import StoreError


class Options(Widget, can_focus=True):
    """One of a few words, all in view."""

    DEFAULT_CSS = """
    Options { height: auto; padding: 0 1; background: $surface; }
    Options:focus { background: $primary 22%; }
    """
    BINDINGS = [
        Binding("space", "step(1)", "Change"),
        Binding("right", "step(1)", show=False),
        Binding("left", "step(-1)", show=False),
    ]

    class Changed(Message):
        pass

    def __init__(self, choices: tuple[str, ...]) -> None:
        super().__init__()
        self.choices, self.value = choices, choices[0]

    def render(self) -> Content:
        words = [
            line(f"● {c}", "bold $text-primary") if c == self.value else line(f"○ {c}", MUTED)
            for c in self.choices
        ]
        return Content("  ").join(
            word.stylize(f"@click=pick({n}) not underline") for n, word in enumerate(words)
        )

    def action_step(self, step: int) -> None:
        index = self.choices.index(self.value) if self.value in self.choices else 0
        self.action_pick((index + step) % len(self.choices))

    def action_pick(self, index: int) -> None:
        self.value = self.choices[index]
        self.refresh()
        self.post_message(self.Changed())


class FieldRow(Horizontal):
    """A form's row.

    `base` is the saved text that typing began from, and `theirs` marks a conflict.
    """

    DEFAULT_CSS = """
    FieldRow {
        height: auto;
        & > .label { width: 18; color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }
        &.-focused > .label { color: $text-primary; text-style: bold; }
        & > Vertical { height: auto; max-width: 100; margin-left: 1; }
        Editor { height: auto; max-height: 12; }
        Input, Editor { background: $surface; padding: 0 1 !important; }
        Input:focus, Editor:focus { background: $primary 22%; }
    }
    """

    def __init__(self, field: FormField) -> None:
        super().__init__()
        self.field, self.base, self.problem = field, "", ""
        self.theirs: str | None = None
        self._symbols = ControlSymbols()
        self._label, self._note = Label(f" {field.label}", classes="label"), Label()
        self.input: Options | Editor | Input
        if field.kind in ("flag", "choice"):
            self.input = Options(field.choices or ("off", "on"))
        elif field.kind in ("text", "secret", "number"):
            self.input = Input(compact=True, password=field.kind == "secret")
            self.input.cursor_blink = False
        else:
            self.input = Editor()
        self.base = self.text

    def compose(self) -> ComposeResult:
        yield self._label
        yield Vertical(self.input, self._note)

    @property
    def text(self) -> str:
        return self._symbols.restore(self.input.value)

    @text.setter
    def text(self, text: str) -> None:
        if text != self.text:
            self.input.value = self._symbols.hide(text)
            self.input.refresh()

    @property
    def is_dirty(self) -> bool:
        return self.text != self.base

    def read(self, text: str) -> Any:
        """Parse and check `text`, which may block. If it is refused, `problem` says why."""
        try:
            self.field.check(value := self.field.value_of(text))
        except StoreError as error:
            sentence = str(error)
            self.problem = sentence[0].upper() + sentence[1:]
            return None
        self.problem = ""
        return value

    def take(self, saved: str) -> None:
        """Merge the value that is now on disk with what is typed."""
        if not self.is_dirty or saved == self.text:
            self.text, self.base, self.theirs = saved, saved, None
        else:
            self.theirs = None if saved == self.base else saved
        self.annotate()

    def annotate(self) -> None:
        self.set_class(self.input.has_focus, "-focused")
        mark = "▸" if self.input.has_focus else " "
        self._label.show(mark + self.field.label + (" •" if self.is_dirty else ""))
        if self.problem:
            self._note.show(plain(f"✕ {self.problem}", "$text-error"))
        elif self.theirs is not None:
            theirs = "(hidden)" if self.field.kind == "secret" else self.theirs or "(empty)"
            self._note.show(
                plain(f"Changed outside to: {theirs}\nSaving asks which to keep.", "$text-warning")
            )
        else:
            self._note.show("")
