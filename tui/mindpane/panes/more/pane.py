"""The home of every pane that has no tab."""

import asyncio
from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from mindpane.commands import COMMANDS
from mindpane.panes.base import Pane
from mindpane.panes.registry import MORE, title_of
from mindpane.presentation.formatting import counted
from mindpane.presentation.status_report import facts
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.widgets.document import Block, Document, text_blocks
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, line
from mindpane_store import Store, StoreError
from mindpane_store.files.kinds import FileEvent, Kind

_NAMES = [name for names in MORE.values() for name in names]
_GROUP_AT = {names[0]: group for group, names in MORE.items()}
_COLUMN = 11
_STATES: dict[str, Callable[[Store], str]] = {
    "sources": lambda store: _sources(len(store.sources.list()), len(store.sources.detected())),
    "schedule": lambda store: counted(len(store.scheduler.tasks()), "task"),
    "proactive": lambda store: "on" if store.proactive.read().enabled else "off",
    "trash": lambda store: counted(len(store.trash.list()), "item"),
    "backup": lambda store: counted(len(store.backups.list()), "backup"),
}


class MorePane(Pane):
    DEFAULT_CSS = """
    MorePane RowList { width: 2fr; }
    MorePane Document { width: 1fr; }
    """
    WATCHES = frozenset({Kind.SETTINGS, Kind.MCP, Kind.PROACTIVE, Kind.SCHEDULE})
    BINDINGS = [action("open")]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.rows, self._facts = RowList(self._row, classes="box"), Document(classes="box")
        self.rows.border_title, self._facts.border_title = "More", "At a glance"
        self.rows.set_items(_NAMES)
        self._states: dict[str, str] = {}

    def compose(self) -> ComposeResult:
        yield Horizontal(self.rows, self._facts, classes="columns")

    def on_resize(self) -> None:
        self.rows.row_height = 2 if self.size.height - 2 >= 2 * len(_NAMES) else 1
        self.rows.set_items(_NAMES)

    async def reload(self, changes: set[FileEvent]) -> None:
        self._states = await asyncio.to_thread(self._read_states)
        self.rows.refresh()
        self._facts.show(await asyncio.to_thread(self._read_facts), keep_place=True)

    def _read_states(self) -> dict[str, str]:
        states = {}
        for name, read in _STATES.items():
            try:
                states[name] = read(self.store)
            except StoreError:  # Its own pane gives the cause.
                states[name] = "broken"
        return states

    def _read_facts(self) -> list[Block]:
        found = facts(self.store, self.services.model(), self.services.hub.counts())
        return [
            block
            for label, text in found.items()
            for block in (*text_blocks(label, "primary"), *text_blocks(text))
        ]

    def _row(self, name: str) -> ListRow:
        group = Content.styled(_GROUP_AT.get(name, "").ljust(_COLUMN), "$text-primary")
        title = Content.styled(title_of(name).ljust(_COLUMN), "bold")
        about, state = line(COMMANDS[name].title, MUTED), self._states.get(name, "")
        if self.rows.row_height == 1:
            return ListRow(group + title + about, state)
        command = Content.styled(f"/{name}", MUTED)
        return ListRow(group + title + command, state, Content(" " * _COLUMN) + about)

    def action_open(self) -> None:
        self.post_message(RunCommand(f"/{self.rows.current}"))


def _sources(added: int, found: int) -> str:
    return f"{found} to add" if found else f"{added} added"
