"""Browse and edit every keyed state file: the files on the left, one file's rows on the right."""

import asyncio
import time

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Input

from mindpane.panes.base import Pane, stylesheet
from mindpane.panes.store import forms, snapshots
from mindpane.panes.store.snapshots import Snapshot
from mindpane.presentation.formatting import dotted, short_path
from mindpane.runtime.keys import action
from mindpane.runtime.messages import Notice, RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import Document, text_blocks
from mindpane.widgets.rows import FilterBox, ListRow, RowList
from mindpane.widgets.text import Label, line
from mindpane_store.files import disk
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.tables.table import TableRow


class StorePane(Pane):
    DEFAULT_CSS = stylesheet(__file__)
    WATCHES = frozenset({Kind.SETTINGS, Kind.PINS, Kind.SCHEDULE, Kind.STATE})
    POLL_SECONDS = 1  # Entries that expire count down.
    BINDINGS = [
        action("open"),
        action("new"),
        action("edit", show=False),
        action("delete"),
        action("switch"),
        action("move_up", "Up"),
        action("move_down", "Down"),
        action("reveal"),
        action("history"),
        action("filter"),
        Binding("left", "to_files", show=False),
        Binding("right", "to_entries", show=False),
    ]
    WHY_NOT = {
        **dict.fromkeys(("move_up", "move_down"), "Only pins have an order of their own."),
        "edit": "Select a row in the file first.",
        "delete": "Select a row that is saved in the file.",
        "switch": "Select a row that is either on or off.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.files = RowList(
            snapshots.draw_file, lambda snapshot: snapshot.name, id="store-files", classes="box"
        )
        self.entries: RowList[TableRow] = RowList(self._draw, lambda row: row.id)
        self._filter = FilterBox(self.entries)
        self._problem = Label(id="store-problem", classes="error")
        self._box = Vertical(
            self._filter, self._problem, self.entries, id="store-entries", classes="box"
        )
        self._detail = Document(id="store-detail", classes="box")
        self._shown: Snapshot | None = None  # The file whose rows `entries` holds.
        self._revealed, self._longest_key = False, 0
        self._next_expiry: float | None = None
        self._listing = asyncio.Lock()

    def compose(self) -> ComposeResult:
        self.files.border_title = "Files"
        with Horizontal(classes="columns"):
            yield self.files
            yield Container(self._box, self._detail, id="store-main")

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= 160, "-roomy")

    def on_hide(self) -> None:
        self._revealed = False

    async def reload(self, changes: set[FileEvent]) -> None:
        known = {snapshot.table.path: snapshot for snapshot in self.files.items}
        changed, current = {change.path for change in changes}, self.files.current

        def read() -> list[Snapshot]:
            found = []
            for table in self.store.tables().values():
                snapshot = known.get(table.path)
                is_stale = table.path in changed or (snapshot is current and not changes)
                if not snapshot or is_stale or snapshot.signature != disk.signature(table.path):
                    snapshot = Snapshot.read(table)
                found.append(snapshot)
            return found

        self.files.set_items(await asyncio.to_thread(read))
        await self._list()

    async def enter(self, argument: str) -> None:
        if argument:
            table = await asyncio.to_thread(lambda: self.store.tables().named(argument))
            self.files.move_to(table.name)
            await self._list()
            self.start_at(self.entries)

    async def _list(self) -> None:
        """Show the chosen file's rows that pass the filter."""
        async with self._listing:
            if (snapshot := self.files.current) is None:
                return
            is_same_file = self._shown is not None and self._shown.name == snapshot.name
            self._revealed &= is_same_file
            query = self._filter.value
            rows = await asyncio.to_thread(snapshots.matching, snapshot.rows, query, self._revealed)
            self._shown = snapshot
            self._longest_key = max((len(row.key) for row in rows), default=0)
            expiries = (row.expires_at.timestamp() for row in rows if row.expires_at)
            self._next_expiry = min(expiries, default=None)
            self.entries.empty = (
                f"Nothing matches “{query}”." if query and snapshot.rows else snapshot.advice()
            )
            self.entries.set_items(rows, keep_cursor=is_same_file)
            title = dotted(snapshot.table.path.name, self._revealed and "secrets shown")
            self._box.border_title = line(title)
            self._box.border_subtitle = line(snapshot.summary())
            self._problem.show(snapshot.problem.cause if snapshot.problem else "")
            self._show_detail(keep_place=is_same_file)

    def _draw(self, row: TableRow) -> ListRow:
        return snapshots.draw_row(row, self.entries.size.width, self._longest_key, self._revealed)

    def _show_detail(self, *, keep_place: bool = False) -> None:
        row, snapshot = self.entries.current, self._shown
        if snapshot:
            about_file = text_blocks(short_path(snapshot.table.path), "muted")
            blocks = snapshots.row_blocks(row, self._revealed) if row else about_file
            self._detail.border_title = line(row.key if row else "")
            self._detail.show(blocks, keep_place=keep_place)
        self.refresh_bindings()

    def poll(self) -> None:
        if self._next_expiry:
            self.entries.refresh()
            if self._next_expiry <= time.time():
                self.request_reload()

    @on(RowList.Highlighted)
    def _moved(self, event: RowList.Highlighted) -> None:
        if event.rows is self.files:
            self._list_soon()
        else:
            self._show_detail()

    @on(Input.Changed)
    @in_worker
    async def _list_soon(self, _: object = None) -> None:
        await self._list()

    def available(self) -> dict[str, object]:
        row, shown = self.entries.current, self._shown
        if row is None or shown is None or self.files.has_focus:
            return dict.fromkeys(("edit", "delete", "switch", "move_up", "move_down"), False)
        moves = dict.fromkeys(("move_up", "move_down"), shown.name == "pinned")
        return {**moves, "delete": row.is_saved, "switch": shown.table.switched(row) is not None}

    def action_to_files(self) -> None:
        self.files.focus()

    def action_to_entries(self) -> None:
        self.entries.focus()

    def action_open(self) -> None:
        if self.files.has_focus:
            self.entries.focus()
        else:
            self.action_edit()

    def action_reveal(self) -> None:
        self._revealed = not self._revealed
        self._list_soon()

    def action_history(self) -> None:
        if snapshot := self.files.current:
            self.post_message(RunCommand(f"/history {snapshot.table.path}"))

    @in_worker
    async def action_new(self) -> None:
        if (snapshot := self.files.current) and (key := await forms.add_row(self, snapshot.table)):
            self._filter.value = ""
            await self.reload(set())
            self.entries.move_to(
                next((r.id for r in self.entries.items if r.key == key and not r.scope), None)
            )
            self.entries.focus()

    @in_worker
    async def action_edit(self) -> None:
        row, snapshot = self.entries.current, self._shown
        if row and row.locked:
            self.notify(f"{row.key} is read-only.", severity="warning")
        elif row and snapshot:
            await forms.edit_row(self, self.store, snapshot.table, row, self._revealed)
            self.request_reload()

    @in_worker
    async def action_delete(self) -> None:
        if (row := self.entries.current) and (snapshot := self._shown):
            await self.write(snapshot.table.delete, row)
            history = f"/history {snapshot.table.path}"
            self.post_message(
                Notice(f"Deleted {row.key}.", command=history, offer="History", topic="history")
            )

    @in_worker
    async def action_switch(self) -> None:
        if (row := self.entries.current) and (snapshot := self._shown):
            await self.write(snapshot.table.switch, row)

    def action_move_up(self) -> None:
        self._move_pin(-1)

    def action_move_down(self) -> None:
        self._move_pin(1)

    @in_worker
    async def _move_pin(self, steps: int) -> None:
        if row := self.entries.current:
            await self.write(self.store.pins.move, row.key, steps)
