"""What was deleted: look at it, put it back, or destroy it."""

import asyncio

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical

from mindpane.panes.base import Pane, on_selected
from mindpane.presentation.formatting import age, counted
from mindpane.presentation.fuzzy import has_words
from mindpane.presentation.history import local_time, state_name
from mindpane.runtime.keys import action
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.document import Document, text_blocks
from mindpane.widgets.rows import FilterBox, ListRow, RowList
from mindpane.widgets.text import line
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.files.trash import Trashed


class TrashPane(Pane):
    ABOUT = (
        "Whatever you delete in mindpane waits here, and goes back to where it was when you "
        "restore it.\n\n"
        "Another agent's session is only ever hidden, so it is in Sessions and not here."
    )
    WATCHES = frozenset(Kind)
    DEFAULT_CSS = "TrashPane > .box { height: 1fr; }"
    BINDINGS = [
        action("restore", "Restore"),
        action("open", show=False),
        action("delete", "Purge", waits=False),
        action("empty"),
        action("filter", show=False),
    ]
    WHY_NOT = dict.fromkeys(("open", "delete", "empty"), "The trash is empty.")

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        empty = "Nothing here. Deleted sessions and files wait in the trash until you purge them."
        self.rows = RowList[Trashed](self._row, lambda entry: entry.id, empty=empty)
        self.preview, self._box = Document(classes="box"), FilterBox(self.rows)
        self._entries: list[Trashed] = []

    def compose(self) -> ComposeResult:
        with Vertical(classes="box") as box:
            box.border_title = line("Trash")
            yield self._box
            yield self.rows
        yield self.preview

    async def reload(self, changes: set[FileEvent]) -> None:
        self._entries = await asyncio.to_thread(self.store.trash.list)
        self._filter()

    @on(FilterBox.Changed)
    def _filter(self) -> None:
        found = [e for e in self._entries if has_words(f"{e.label} {e.path.name}", self._box.value)]
        self.rows.set_items(found)
        self.preview.display = bool(found)

    def _row(self, entry: Trashed) -> ListRow:
        return ListRow(entry.label, f"{entry.author} · {age(entry.deleted_at)}")

    @on(RowList.Highlighted)
    @in_worker
    async def _show(self, _: RowList.Highlighted) -> None:
        if entry := self.rows.current:
            text = await asyncio.to_thread(self.store.trash.preview, entry)
            if entry == self.rows.current:
                name = state_name(self.store, entry.path)
                self.preview.border_title = line(name)
                self.preview.border_subtitle = line(f"deleted {local_time(entry.deleted_at)}")
                self.preview.show(text_blocks(text))

    def available(self) -> dict[str, object]:
        return dict.fromkeys(("restore", "open", "delete", "empty"), self.rows.items)

    def action_open(self) -> None:
        self.preview.focus()

    @on_selected
    async def action_restore(self, entry: Trashed) -> None:
        await self.write(self.store.trash.restore, entry, told=f"Restored “{entry.label}”.")

    def action_delete(self) -> None:
        if entry := self.rows.current:
            self._purge([entry], f"“{entry.label}”")

    def action_empty(self) -> None:
        self._purge(list(self._entries), counted(len(self._entries), "file"))

    @in_worker
    async def _purge(self, entries: list[Trashed], what: str) -> None:
        body = "This cannot be undone. It also leaves history, backups and the index."
        if await confirm(self, f"Destroy {what} for good?", body, "Purge"):
            try:
                report = await asyncio.to_thread(lambda: self.store.eraser.purge(entries))
                for path, why in report.unreached.items():
                    self.notify(f"{path.name}: {why}", severity="warning")
            finally:
                self.request_reload()
