"""Outside text as something that a widget can show."""

from typing import Any

from textual.content import Content
from textual.widgets import Static

from mindpane.presentation.sanitize import one_line, sanitize

MUTED = "$text-muted"
# The mark and the style of each state of a running session.
STATE_LOOKS = {
    "waiting": ("▲", "bold $text-warning"),
    "unknown": ("?", "$text-warning"),
    "working": ("◉", "$text-success"),
    "idle": ("○", MUTED),
}


def plain(text: str, style: str = "") -> Content:
    """Return several lines as plain content. `style` is Textual's, as "bold $text-error"."""
    return Content.styled(sanitize(text).expandtabs(4), style)


def line(text: str, style: str = "") -> Content:
    """Return text as one line of plain content, for a title or a row."""
    return Content.styled(one_line(text), style)


class Label(Static):
    """A Static that takes strings as text and never as markup. With no text it takes no room."""

    def __init__(self, text: str | Content = "", **options: Any) -> None:
        super().__init__(plain(text) if isinstance(text, str) else text, markup=False, **options)
        self.display = bool(text)

    def show(self, text: str | Content) -> None:
        content = plain(text) if isinstance(text, str) else text
        if not (isinstance(self.content, Content) and self.content.is_same(content)):
            self.update(content)
        self.display = bool(text)
