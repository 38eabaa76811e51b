"""The preview of an import, in which servers are picked."""

from textual import on
from textual.app import ComposeResult

from mindpane.presentation.formatting import short_path
from mindpane.runtime.keys import action
from mindpane.widgets.dialogs import Dialog
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store.steering.mcp.importing import ImportCandidate


class ImportPreview(Dialog[list[ImportCandidate]]):
    DEFAULT_CSS = """
    ImportPreview {
        RowList { max-height: 50vh; margin: 1 0; }
        #origin { height: 2; }
    }
    """
    AUTO_FOCUS = "RowList"
    BINDINGS = [action("switch"), action("confirm", "Import")]
    HINT = "space Pick · ^y Import · esc Cancel"

    def __init__(self, found: list[ImportCandidate]) -> None:
        super().__init__("Import MCP servers")
        self._found = sorted(found, key=lambda entry: entry.server is None)
        self._picked = {index for index, entry in enumerate(self._found) if entry.server}
        self._rows = RowList(self._row, row_height=2)
        self._origin = Label(id="origin", classes="muted")

    def compose_body(self) -> ComposeResult:
        yield Label("They arrive disabled, and nothing is run.")
        yield self._rows
        yield self._origin

    def on_mount(self) -> None:
        self._rows.styles.height = 2 * len(self._found)
        self._rows.set_items(range(len(self._found)))

    def action_switch(self) -> None:
        if self._found[self._rows.cursor].server:
            self._picked ^= {self._rows.cursor}
            self._rows.refresh()

    def action_confirm(self) -> None:
        self.dismiss([self._found[index] for index in sorted(self._picked)])

    @on(RowList.Highlighted)
    def _show_origin(self) -> None:
        entry = self._found[self._rows.cursor]
        self._origin.show(f"From {short_path(entry.config.path)}\n{entry.note}")

    def _row(self, index: int) -> ListRow:
        entry, is_picked = self._found[index], index in self._picked
        mark = "●" if is_picked else "○" if entry.server else "–"
        name = line(f"{mark} {entry.name}", "" if is_picked else MUTED)
        about = entry.server.target() if entry.server else entry.note
        origin = f"{entry.server.type} · {entry.config.tool}" if entry.server else entry.config.tool
        return ListRow(name, origin, "  " + line(about, MUTED))
