"""A file's lines, each with who wrote it, and among them the changes that wait for review."""

import asyncio
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from mindpane.presentation.history import local_time
from mindpane.presentation.instructions import author, when
from mindpane.presentation.sanitize import sanitize
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line, plain
from mindpane_store import Store
from mindpane_store.steering.instructions.credit import Credit
from mindpane_store.steering.instructions.review import FileChange

_SIGNS = {"+": "$text-success", "-": "$text-error", " ": ""}
_EVIDENCE = {"log": "by its log", "history": "by mindpane's history", "git": "by git"}
_LONGEST_SHOWN = 600


class _Row(NamedTuple):
    text: str
    credit: Credit
    number: int | None = None  # A removed line has none.
    sign: str = " "
    change: FileChange | None = None


def _draw(row: _Row, who_width: int, when_width: int, number_width: int) -> ListRow:
    who = line(author(row.credit)[:8], "$text-primary" if row.credit.session else MUTED)
    text = sanitize(row.text[:_LONGEST_SHOWN]).expandtabs(4)
    return ListRow(
        Content.assemble(
            who.truncate(who_width + 1, pad=True),
            (f"{when(row.credit.time):>{when_width}} ", MUTED),
            (f"{row.number or '':>{number_width}}" if number_width else "", MUTED),
            (f"{row.sign} {text}", _SIGNS[row.sign]),
        )
    )


def _widths(credits: Collection[Credit]) -> tuple[int, int]:
    who = max((len(author(credit)[:8]) for credit in credits), default=0)
    return who, max((len(when(credit.time)) for credit in credits), default=0)


class BlameView(Vertical):
    DEFAULT_CSS = "BlameView > .caption { max-height: 50%; border-top: solid $border-blurred; }"

    def __init__(self, store: Store, *, is_numbered: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._store, self._path = store, Path()
        self._is_numbered, self._widths = is_numbered, (0, 0, 0)
        self.rows = RowList[_Row](
            lambda row: _draw(row, *self._widths), id, empty="Looking through the logs…"
        )
        self._caption, self._loading = Label(classes="caption"), asyncio.Lock()
        self._changes: list[FileChange] = []

    def compose(self) -> ComposeResult:
        yield from (self.rows, self._caption)

    @property
    def credit(self) -> Credit:
        return self.rows.current.credit if self.rows.current else Credit()

    @property
    def change(self) -> FileChange | None:
        return self.rows.current.change if self.rows.current else None

    async def show(self, path: Path, title: Any) -> None:
        """Show a file's lines. If the file or its changes are new, put the cursor on a change."""
        self.border_title = title
        if path != self._path:
            self._path, self._changes = path, []
            self.rows.set_items([])
        async with self._loading:
            if path != self._path:
                return
            rows, changes = await asyncio.to_thread(self._read, path)
            if path != self._path:
                return
            is_same = [c.id for c in changes] == [c.id for c in self._changes]
            self._changes, self.rows.empty = changes, self.rows.empty if rows else "It is empty."
            digits = len(str(len(rows))) + 1 if self._is_numbered else 0
            self._widths = *_widths({row.credit for row in rows}), digits
            self.rows.set_items(rows)
            starts = [place for place, row in enumerate(rows) if row.change]
            if starts and not is_same:
                following = next((place for place in starts if place >= self.rows.cursor), None)
                self.rows.move_to(id(rows[starts[0] if following is None else following]))
            self._describe()

    def _read(self, path: Path) -> tuple[list[_Row], list[FileChange]]:
        audit, real = self._store.audit, Path(os.path.realpath(path))
        audit.review.notice(real)
        blame = audit.blame(path)
        changes = audit.review.changes(real, blame)
        rows = [_Row(one.text, one.credit, number) for number, one in enumerate(blame.lines, 1)]
        for change in reversed(changes):
            added = [row._replace(sign="+", change=change) for row in rows[slice(*change.new)]]
            gone = _Row("", change.credit, sign="-", change=change)
            removed = [gone._replace(text=text) for text in change.removed]
            rows[slice(*change.new)] = removed + added or [gone]
        return rows, changes

    @on(RowList.Highlighted)
    def _describe(self, _: object = None) -> None:
        row, count = self.rows.current, len(self._changes)
        place = next((n for n, c in enumerate(self._changes, 1) if c is self.change), None)
        self.border_subtitle = (
            f"change {place} of {count}" if place else (f"{count} to review" if count else "")
        )
        if not row:
            self._caption.show("")
            return
        credit = row.credit
        if credit.author and credit.evidence and credit.time is not None:
            about = (
                f"{author(credit)}, {local_time(credit.time)[:-3]}, {_EVIDENCE[credit.evidence]}."
            )
        else:
            about = "No log, version or commit says who wrote this."
        parts = [line(about, MUTED)]
        if credit.session:
            asked = f"“{credit.asked}”" if credit.asked else "The conversation"
            parts.append(line(asked, "$text-accent") + " " + line("· enter opens it", MUTED))
        if len(row.text) > self.size.width - sum(self._widths) - 7:
            parts.append(plain(row.text[:_LONGEST_SHOWN]))
        self._caption.show(Content("\n").join(parts))
