"""Choose the session to form."""

from collections.abc import Sequence

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from mindpane.presentation.formatting import age
from mindpane.widgets.dialogs import Dialog
from mindpane.widgets.rows import FilterBox, ListRow, RowList
from mindpane_store.model.sessions.summary import SessionSummary


class PickSession(Dialog[str]):
    DEFAULT_CSS = "PickSession RowList { height: 50vh; margin-top: 1; }"
    BINDINGS = [Binding("enter", "pick", show=False, priority=True)]
    HINT = "enter Estimate · esc Cancel"

    def __init__(self, sessions: Sequence[SessionSummary]) -> None:
        super().__init__("Form an older or another agent's session")
        self._sessions = sessions
        self._rows: RowList[SessionSummary] = RowList(
            lambda row: ListRow(row.title, f"{row.source} · {age(row.updated_at)}"),
            lambda row: row.id,
            empty="No session matches. /sources adds other agents' history.",
        )

    def compose_body(self) -> ComposeResult:
        yield FilterBox(self._rows, "Filter by title or source")
        yield self._rows

    def on_mount(self) -> None:
        self._rows.set_items(self._sessions)

    @on(Input.Changed)
    def _filter(self, event: Input.Changed) -> None:
        words = event.value.casefold().split()

        def matches(row: SessionSummary) -> bool:
            text = f"{row.title} {row.source} {row.id}".casefold()
            return all(word in text for word in words)

        self._rows.set_items(list(filter(matches, self._sessions)), keep_cursor=False)

    def action_pick(self) -> None:
        if row := self._rows.current:
            self.dismiss(row.id)
