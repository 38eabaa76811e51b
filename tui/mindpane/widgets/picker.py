"""A dialog in which to choose one row of a list, which typing narrows."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.widgets import Input

from mindpane.presentation.fuzzy import has_words
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Dialog
from mindpane.widgets.rows import FilterBox, ListRow, RowList
from mindpane.widgets.text import MUTED, Label, plain
from mindpane_store import StoreError

_MOST_ROWS = 8


class Option(NamedTuple):
    value: str
    label: str
    detail: str = ""
    keywords: str = ""  # Typing matches these, as well as the value and the label.


class Picker(Dialog[str]):
    """A list to choose from. It closes with a row's value once `check(value, say)` accepts it.

    If `typed` is given, any typed text can be chosen too, and `typed` describes that row.
    """

    DEFAULT_CSS = """
    Picker {
        & > Vertical { max-width: 84; }
        FilterBox { background: $surface; margin-bottom: 1; }
        RowList > .row-list--cursor { background: $primary 28%; text-style: bold; }
        Label { margin-top: 1; }
    }
    """
    HINT = "↑↓ Move · enter Choose · esc Back"

    def __init__(
        self,
        title: str,
        options: Sequence[Option],
        check: Callable[[str, Callable[[str], None]], Awaitable[None]] | None = None,
        *,
        help: str = "",
        text: str = "",
        typed: str = "",
    ) -> None:
        super().__init__(title)
        self._options, self._check, self._help, self._typed = options, check, help, typed
        empty = "Nothing has that name." if options else "Type its name."
        self._rows = RowList[Option](lambda it: ListRow(it.label, it.detail), empty=empty)
        self._rows.can_focus = False
        self._rows.styles.height = min(len(options) + bool(typed), _MOST_ROWS)
        self._box = FilterBox(self._rows, "Type a name" if typed else "Type to narrow the list")
        self._status, self._text, self._is_checking = Label(), text, False

    def compose_body(self) -> ComposeResult:
        yield from (self._box, self._rows, self._status)

    def on_mount(self) -> None:
        self._box.fill(self._text)
        self._narrow()

    @on(Input.Changed)
    def _narrow(self) -> None:
        text = self._box.value.strip()
        found = [o for o in self._options if has_words(f"{o.value} {o.label} {o.keywords}", text)]
        found.sort(key=lambda it: it.value != text)
        if self._typed and text and not (found and found[0].value == text):
            found.append(Option(text, text, self._typed))
        self._rows.set_items(found, keep_cursor=False)
        if not self._is_checking:
            self._status.show(plain(self._help, MUTED))

    @on(Input.Submitted)
    @in_worker
    async def _chosen(self, _: object) -> None:
        if self._is_checking or not (option := self._rows.current):
            return
        self._is_checking = True
        try:
            if self._check:
                await self._check(option.value, self._status.show)
        except StoreError as error:
            self._status.show(plain(f"✕ {error}", "$text-error"))
        else:
            self.dismiss(option.value)
        finally:
            self._is_checking = False
