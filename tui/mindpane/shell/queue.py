"""The messages that wait, above the prompt, for the reply to end."""

from textual.content import Content
from textual.widget import Widget

from mindpane.presentation.sanitize import one_line
from mindpane.widgets.text import MUTED, line

_MOST_SHOWN = 3


class Queue(Widget):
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
