"""Text inputs that hold any text safely, and give back exactly what they were given."""

from itertools import count
from typing import Any

from textual import events
from textual.widgets import TextArea

from mindpane.presentation.sanitize import sanitize
from mindpane_store.files.line_diff import line_diff
from mindpane_store.text.parsing.encoding import with_line_feeds


class ControlSymbols:
    """A reversible way to show control characters, which an input would drop or pass on."""

    def __init__(self) -> None:
        self._shown: dict[int, int] = {}

    def hide(self, text: str) -> str:
        present = set(text)
        for character in present:
            if sanitize(character) != character and ord(character) not in self._shown:
                taken = {*map(ord, present), *self._shown.values()}
                start = 0x2400 + min(ord(character), 0x24)
                self._shown[ord(character)] = next(c for c in count(start) if c not in taken)
        return text.translate(self._shown) if self._shown else text

    def restore(self, text: str) -> str:
        return text.translate({v: k for k, v in self._shown.items()}) if self._shown else text


class Editor(TextArea):
    """A text area that keeps control characters. Read and set `value`, and not `text`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(compact=True, highlight_cursor_line=False, **options)
        self.cursor_blink = False
        self._symbols = ControlSymbols()

    @property
    def value(self) -> str:
        return self._symbols.restore(self.text)

    @value.setter
    def value(self, text: str) -> None:
        self._symbols = ControlSymbols()
        self.load_text(self._symbols.hide(text))

    def change_to(self, text: str) -> None:
        """Replace only what differs, so that cursor, selection, scroll and undo survive."""
        old, new = self.text.splitlines(True), self._symbols.hide(text).splitlines(True)
        scroll = self.scroll_offset
        for is_equal, start, stop, begin, end in reversed([*line_diff(old, new)]):
            if not is_equal:
                self._replace_span(
                    sum(map(len, old[:start])), "".join(old[start:stop]), "".join(new[begin:end])
                )
        self.scroll_to(scroll.x, scroll.y, animate=False, immediate=True)

    def _replace_span(self, offset: int, old: str, new: str) -> None:
        pairs = enumerate(zip(old, new, strict=False))
        shared = next((at for at, (a, b) in pairs if a != b), min(len(old), len(new)))
        before, through = self.text[: offset + shared], self.text[: offset + len(old)]
        start, stop = (
            (text.count("\n"), len(text.rpartition("\n")[2])) for text in (before, through)
        )
        selection = self.selection
        self.replace(new[shared:], start, stop)
        if max(selection) <= start:
            self.selection = selection  # Text that arrives at the cursor goes after it.

    def paste(self, text: str) -> None:
        self.insert(self.prepare_paste(text))

    def on_paste(self, event: events.Paste) -> None:
        # Textual then calls the base class's handler with the same event.
        event.text = self.prepare_paste(event.text)

    def prepare_paste(self, text: str) -> str:
        return self._symbols.hide(with_line_feeds(text))
