"""Each file's versions, what each one changed, and the way back to any of them."""

import asyncio
import time
from pathlib import Path

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from mindpane.panes.base import Pane, stylesheet
from mindpane.presentation.formatting import age
from mindpane.presentation.fuzzy import has_words
from mindpane.presentation.history import (
    local_time,
    state_name,
    state_names,
    undone_by_title,
    version_note,
)
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged, RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import Block, Document, diff_blocks, text_blocks
from mindpane.widgets.rows import FilterBox, ListRow, RowList
from mindpane.widgets.text import MUTED, line, plain
from mindpane_store import StoreError
from mindpane_store.files.journal import Version
from mindpane_store.files.kinds import FileEvent, Kind

_MOST_FILES = 200
_MOST_LINES = 20_000
# What the lower box shows, in the order in which one key steps through them.
_CHANGE, _AGAINST_NOW, _WHOLE = _VIEWS = ("what it changed", "what restoring changes", "whole file")


class HistoryPane(Pane):
    WATCHES = frozenset(Kind)
    DEFAULT_CSS = stylesheet(__file__)
    BINDINGS = [
        action("open", show=False),
        action("restore", "Restore"),
        action("view"),
        action("reveal"),
        action("undo", "Undo last"),
        action("trash"),
        action("filter", show=False),
    ]
    WHY_NOT = dict.fromkeys(("view", "reveal"), "Select a file that has versions first.")

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.files = RowList[Path](self._file_row, empty="Files appear here once they change.")
        self.versions = RowList[Version](
            _version_row, lambda version: version.number, classes="box", id="versions"
        )
        self.detail, self._filter = Document(classes="box"), FilterBox(self.files)
        self._changed_at: dict[Path, float] = {}
        self._names: dict[Path, str] = {}
        # Files that were asked for by name, or that changed before they had any history.
        self._seen: dict[Path, float] = {}
        self._shown: Path | None = None  # The file that `versions` is about.
        self._view, self._reveals = _CHANGE, False
        self._showing = asyncio.Lock()

    def compose(self) -> ComposeResult:
        with Horizontal(id="lists"):
            with Vertical(classes="box", id="files") as box:
                box.border_title = line("History")
                yield self._filter
                yield self.files
            yield self.versions
        yield self.detail

    async def reload(self, changes: set[FileEvent]) -> None:
        fresh = {path: time.time() for kind, path in changes if kind is not Kind.SESSIONS}
        self._seen |= fresh
        files = await asyncio.to_thread(self.store.history.files, _MOST_FILES)
        changed_at = self._seen | {path: version.time for path, version in files} | fresh
        self._names = await asyncio.to_thread(state_names, self.store, changed_at)
        self._changed_at = changed_at
        self._list_files()
        await self._show()

    async def enter(self, argument: str) -> None:
        self._reveals = False
        if argument:
            await self._select(await asyncio.to_thread(self.store.history.locate, argument))
        else:
            await self._show()

    async def _select(self, path: Path) -> None:
        self._seen.setdefault(path, 0)
        self._shown = None
        self._filter.value = ""
        await self.reload(set())
        self.files.move_to(path)
        await self._show()
        self.versions.action_step(-len(self.versions.items))
        self.start_at(self.versions)

    @on(FilterBox.Changed)
    def _list_files(self) -> None:
        paths = sorted(self._changed_at, key=self._changed_at.__getitem__, reverse=True)
        query = self._filter.value
        self.files.set_items([p for p in paths if has_words(f"{self._name_of(p)} {p.name}", query)])

    def _name_of(self, path: Path) -> str:
        return self._names.get(path) or state_name(self.store, path)

    def _file_row(self, path: Path) -> ListRow:
        changed = self._changed_at.get(path)
        return ListRow(self._name_of(path), age(changed) if changed else "")

    @on(RowList.Highlighted)
    @in_worker
    async def _moved(self, _: object = None) -> None:
        await self._show()

    async def _show(self) -> None:
        async with self._showing:
            path, versions, blocks = self.files.current, [], []
            try:
                if path:
                    versions = await asyncio.to_thread(self.store.history.versions, path)
            except StoreError as problem:
                blocks = text_blocks(str(problem), "error")
            is_same, self._shown = path == self._shown, path
            self._reveals &= is_same
            self.versions.set_items(versions, keep_cursor=is_same)
            self.versions.border_title = line(self._name_of(path) if path else "Versions")
            title = ""
            if path and (version := self.versions.current):
                title = f"Version {version.number} · {local_time(version.time)} · {self._view}"
                blocks = await asyncio.to_thread(self._blocks, path, version, versions[0])
            self.detail.border_title = line(title)
            self.detail.show(blocks, keep_place=blocks == self.detail.blocks)
            self.refresh_bindings()

    def _blocks(self, path: Path, version: Version, newest: Version) -> list[Block]:
        history, number = self.store.history, version.number
        try:
            if self._view == _WHOLE:
                text = history.text(path, number, reveal=self._reveals)
            else:
                since = newest.number if self._view == _AGAINST_NOW else None
                text = history.diff(path, number, since, reveal=self._reveals)
        except StoreError as problem:
            return text_blocks(str(problem), "error")
        if not text:
            nothing = "The file is empty or absent." if self._view == _WHOLE else "No text differs."
            return text_blocks(nothing, "muted")
        lines = text.rstrip("\n").split("\n", _MOST_LINES)
        draw = text_blocks if self._view == _WHOLE else diff_blocks
        more = "… `mindpane history` prints the rest." if len(lines) > _MOST_LINES else ""
        return draw("\n".join(lines[:_MOST_LINES])) + (text_blocks(more, "muted") if more else [])

    def available(self) -> dict[str, object]:
        return dict.fromkeys(("restore", "view", "reveal"), self.versions.items)

    def action_open(self) -> None:
        (self.versions if self.files.has_focus else self.detail).focus()

    def action_view(self) -> None:
        self._view = _VIEWS[(_VIEWS.index(self._view) + 1) % len(_VIEWS)]
        self._moved()

    def action_reveal(self) -> None:
        self._reveals = not self._reveals
        self._moved()

    def action_trash(self) -> None:
        self.post_message(RunCommand("/trash"))

    @in_worker
    async def action_restore(self) -> None:
        path, version = self._shown, self.versions.current
        if not path or not version:
            return
        if not self.versions.cursor:
            self.notify("That is the file as it is now. Pick an earlier version.")
            return
        await asyncio.to_thread(self.store.history.restore, path, version.number)
        name = self._name_of(path)
        self.notify(f"Restored version {version.number} of {name}. /undo takes that back.")
        await self._select(path)

    @in_worker
    async def action_undo(self) -> None:
        undone = await asyncio.to_thread(self.store.history.undo)
        self.notify(await asyncio.to_thread(undone_by_title, self.store, undone))
        self.post_message(FilesChanged())
        await self._select(undone.path)


def _version_row(version: Version) -> ListRow:
    left = plain(f"{version.number:>3} ", MUTED) + line(version.author)
    return ListRow(left + "  " + line(version_note(version), MUTED), age(version.time))
