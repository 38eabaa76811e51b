"""The list in the Sessions pane: what it shows, and how it keeps up with files and typing."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from datetime import date
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Input

from mindpane.panes.base import Pane
from mindpane.panes.sessions.outline import Outline
from mindpane.panes.sessions.preview import Preview
from mindpane.panes.sessions.rows import Item, Look, SessionList, as_hit, draw, key_of
from mindpane.panes.sessions.search_box import SearchBox
from mindpane.presentation.formatting import counted
from mindpane.runtime.messages import Notice
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.rows import ListRow, RowList
from mindpane_agent.background.proactive.state import unread_sessions
from mindpane_store import StoreError
from mindpane_store.activity.catalog.filters import HERE, Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search import indexing
from mindpane_store.activity.search.request import filters_alone, parse, with_day_filter
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.sessions.recovery import trashed

if TYPE_CHECKING:
    from mindpane.panes.sessions.found import FoundPanel
    from mindpane_store import Passage

SESSIONS, ARCHIVED, TRASH, HIDDEN = "Sessions", "Archived", "Trash", "Hidden"
RUNNING = "Running"

_EMPTY = {
    SESSIONS: "No sessions yet. Your chats are listed here, with those of Claude Code, Codex and "
    "other agents once you add them. /start shows which were found.",
    RUNNING: "No session is running. /sessions lists them all.",
    ARCHIVED: "Nothing is archived. `mindpane sessions archive` moves idle sessions here.",
    TRASH: "The trash holds no sessions. Those that you delete with d wait here.",
    HIDDEN: "Nothing is hidden. Other agents' sessions that you hide with d wait here.",
}
_NO_MATCH = (
    'Nothing matches. Try fewer words, a "phrase", or a filter: source:claude project:billing '
    "model:gpt on:tuesday after:7d commit:HEAD file:src/app.py command:pytest tool:bash"
)
_FIRST_CATCH_UP_SECONDS, _CATCH_UP_SECONDS = 0.3, 3.0
_QUESTION = "?"  # A filter that starts with this goes straight to recall.
_FOUND = "--found"  # This argument opens the panel of agents above the list.
_RUNNING = "--running"  # This one lists the running sessions, and goes to any that it names.
_RECALL_BUDGET = 40_000


class Browser(Pane):
    WATCHES = frozenset(
        {Kind.SESSIONS, Kind.PINS, Kind.NOTES, Kind.MEMORY, Kind.PROACTIVE, Kind.STATE}
    )
    POLL_SECONDS = 30

    def __init__(self, services: Services, **options: Any) -> None:
        super().__init__(services, **options)
        self.view, self.grouping = SESSIONS, ""
        self.toggled: set[tuple[str, str]] = set()
        self.rows = SessionList(self._draw, key_of, empty="Reading…")
        self.box = SearchBox(self.rows)
        self.listing: Listing | None = None
        self.is_indexing = False
        self._list, self._preview = Vertical(classes="box", id="list"), Preview(services)
        self._unread: set[str] = set()
        self._limit, self._shown = 0, ("", SESSIONS)
        self._filling = asyncio.Lock()
        self._labels, self._is_recall = ("", ""), False
        self._progress, self._may_index = "", True
        self.found: FoundPanel | None = None
        self._has_offered, self._has_model = False, True
        self.is_wide = False  # The user asked for all projects.
        self.is_narrowed = False  # The list shows only this project.
        self._has_sessions_here = False
        self._today = date.today()

    def compose(self) -> ComposeResult:
        with Horizontal(classes="columns stacks"):
            with self._list:
                yield from (self.box, self.rows)
            yield self._preview

    async def reload(self, changes: set[FileEvent]) -> None:
        def read() -> tuple[bool, Listing]:
            with suppress(StoreError):
                self._unread = unread_sessions(self.store)
                self._has_model = bool(self.services.model())
            is_complete = self.store.search.refresh_if_quick()
            listing = self.store.catalog.listing()
            self._has_sessions_here = listing.has_sessions_here()
            return is_complete, listing

        is_complete, self.listing = await asyncio.to_thread(read)
        if not is_complete and self._may_index and not self.is_indexing:
            self.is_indexing, self._progress = True, "Indexing"
            self._index()
        await self.fill()
        self._recount()

    def _recount(self) -> None:
        """Update the panel of agents, which counts the sessions that the list has read."""
        if self.found:
            self.found.files_changed({FileEvent(Kind.STATE, self.store.data_dir)})

    def _draw(self, item: Item) -> ListRow:
        width, names_project = self.rows.size.width, not self.is_narrowed
        return draw(item, Look(self.services, self._unread, width, self._has_days, names_project))

    def poll(self) -> None:
        if self._today != (today := date.today()):
            self._today = today
            self.request_reload()  # The headings name days by how long ago they were.
        elif not self._has_days:
            self.rows.refresh()  # Ages grow.

    @property
    def _has_days(self) -> bool:
        return isinstance(self.rows.items, Outline) and not self.grouping

    @property
    def offer(self) -> str:
        return self.found.offer if self.found and self.found.display else ""

    @property
    def searches_words(self) -> bool:
        return not (self._has_model or self.offer)

    def files_changed(self, changes: set[FileEvent]) -> None:
        super().files_changed(changes)
        if self.found and self.display:
            self.found.files_changed(changes)

    def on_hide(self) -> None:
        """Repeat the offer to add history as a notice, once, since other panes need it too."""
        if self.offer and not self._has_offered:
            self._has_offered, detected = True, self.store.sources.detected
            text = "Your agents' history is not added yet."
            self.post_message(
                Notice(text, "information", self.offer, "Add it", "sources", detected)
            )

    def focus_main(self) -> None:
        self._main = self._main or self.rows
        super().focus_main()

    async def _show_found(self, is_wanted: bool) -> None:
        if is_wanted and not self.found:
            from mindpane.panes.sessions.found import FoundPanel

            self.found = FoundPanel(self.services)
            await self.mount(self.found, before=0)
        self.set_class(is_wanted, "-found")
        if self.found:
            self.found.display = is_wanted
            self.found.opened()
            self._moved()

    async def enter(self, argument: str) -> None:
        """Apply a filter. The panel of agents stays while one of them is still to be added."""
        await self._show_found(argument == _FOUND or bool(self.offer and not argument))
        argument = "" if argument == _FOUND else argument
        is_running = argument.startswith(_RUNNING)
        if is_running or self.view == RUNNING:
            self.view, self.box.value = RUNNING if is_running else SESSIONS, ""
            await self.fill()
        if is_running:
            if self.rows.move_to(("session", argument.removeprefix(_RUNNING).strip())):
                await self.run_action("go_to")
            return
        if not self._may_index:
            self._may_index, self._progress = True, ""
            self.request_reload()
        if not self.rows.items and not argument:
            await self.fill()  # What the empty list says depends on the panel.
        if argument:
            self.view, self.box.value = SESSIONS, argument
            self.box.cursor_position = len(argument)
            await self.fill()

    async def fill(self, *, unless_shown: bool = False) -> None:
        """Fill the list for the current view and filter."""
        async with self._filling:
            if (listing := self.listing) is None:
                return
            text, view = wanted = self.box.value.strip(), self.view
            is_same = wanted == self._shown
            if is_same and unless_shown:
                return
            self._limit = self._limit if is_same and text else self._page
            items = await asyncio.to_thread(self._items, listing, text, view)
            self._is_recall = bool(text) and view == SESSIONS and items == []
            if self._is_recall:
                items = await asyncio.to_thread(self._recalled, text)
            is_unexplained = not items and view == SESSIONS and not self.is_indexing
            causes = await asyncio.to_thread(self._why_empty, text) if is_unexplained else []
            self._shown = wanted
            self.rows.row_height = 2 if self._is_search(items) else 1
            self.rows.empty = "\n\n".join([_NO_MATCH if text else _EMPTY[view], *causes])
            if self.has_class("-found") and not text and view == SESSIONS:
                self.rows.empty = "Your agents' conversations are listed here once they are added."
            if self.is_indexing:
                self.rows.empty = "Nothing so far. The history is still being read."
            # A cursor that nobody has moved stays on the most urgent or the newest session.
            # A first index reads sessions out of order, so then it does so even with the focus.
            is_held = self.has_focus_within and not self.is_indexing
            stays_on_top = self.rows.cursor <= 1 and not (is_held or text)
            self.rows.set_items(items, keep_cursor=is_same and not stays_on_top)
            self._preview.show(self.rows.current, listing, is_typing=self._is_typing)
            # The rows are drawn first, and then their border and their keys.
            self.rows.call_after_refresh(self._describe)
            self.rows.call_after_refresh(self.refresh_bindings)

    def _items(self, listing: Listing, text: str, view: str) -> Sequence[Item]:
        self.is_narrowed = False
        if view == TRASH:
            entries = trashed(self.store.sessions.places)
            return [entry for entry in entries if text.casefold() in entry.label.casefold()]
        if text.startswith(_QUESTION) and view == SESSIONS:
            return []
        whole = Filters(
            archived=None if view == HIDDEN else view == ARCHIVED, hidden=view == HIDDEN
        )
        text = with_day_filter(text)
        filters = filters_alone(text, whole)
        if view == HIDDEN and not filters:
            return [
                as_hit(r) for r in listing.sessions(whole) if text.casefold() in r.title.casefold()
            ]
        if filters:
            return self._outline(listing, filters, view)
        archived = True if view == ARCHIVED else None
        search = partial(
            self.store.search.query, text, self._limit, archived=archived, refresh=False
        )
        if self._may_narrow(view, parse(text, whole).filters) and (hits := search(project=HERE)):
            self.is_narrowed = True
            return hits
        return search()

    def _may_narrow(self, view: str, filters: Filters) -> bool:
        is_wide = self.is_wide or filters.project or self.grouping == "project"
        return view == SESSIONS and self._has_sessions_here and not is_wide

    def _outline(self, listing: Listing, filters: Filters, view: str) -> Outline:
        """List this project's sessions, or all if it has none. Any project's running ones lead."""
        rows = {name: run.session for name, run in self.services.runs.items()}
        matching = listing.summaries([*listing.keys(rows)], filters).values()
        ids = {row.id for row in matching}
        running = [row for row in rows.values() if row.id in ids]
        if view == RUNNING:
            return Outline.of(listing, filters._replace(folders=()), "", self.toggled, running)
        if self._may_narrow(view, filters) and listing.sessions(filters._replace(project=HERE), 1):
            self.is_narrowed, filters = True, filters._replace(project=HERE)
        return Outline.of(listing, filters, self.grouping, {*self.toggled}, running)

    def _why_empty(self, text: str) -> list[str]:
        return self.store.sources.gaps.why_empty(parse(text, Filters()).filters)

    def _is_search(self, items: Sequence[Item]) -> bool:
        return self._shown[1] in (SESSIONS, RUNNING, ARCHIVED) and not isinstance(items, Outline)

    def _recalled(self, question: str) -> list[Item]:
        """Return the best passage of each session or note that answers the question."""
        best: dict[tuple[str, str], Passage] = {}
        for passage in self.store.search.recall(question, _RECALL_BUDGET, refresh=False):
            best.setdefault((passage.kind, passage.id), passage)
        return [passage.as_hit() for passage in islice(best.values(), self._page)]

    @property
    def _page(self) -> int:
        """Return how many results to fetch: about a screenful, as each needs a snippet."""
        return self.app.size.height // 2

    @property
    def _is_typing(self) -> bool:
        return bool(self.box.value) and not self.rows.has_focus

    @property
    def _may_have_more(self) -> bool:
        is_search = self._is_search(self.rows.items) and not self._is_recall
        return is_search and len(self.rows.items) == self._limit

    def _describe(self) -> None:
        items = self.rows.items
        count = items.sessions if isinstance(items, Outline) else len(items)
        tally = counted(count, "match", "matches") if self._shown[0] else counted(count, "session")
        tally = f"the best {count:,}" if self._may_have_more else tally
        title = self._shown[1]
        if title == SESSIONS:
            filters = parse(self._shown[0], Filters()).filters
            title = (
                "This project" if self.is_narrowed or filters.project == HERE else "All projects"
            )
            if count and not self.is_narrowed and self._may_narrow(SESSIONS, filters):
                title = "Other projects: none here matches"
        title += f" by {self.grouping}" if self.grouping and isinstance(items, Outline) else ""
        if self._is_recall and count:
            is_asked = self._shown[0].startswith(_QUESTION)
            title = "Recalled from all projects" if is_asked else "Recalled: none has every word"
            tally = counted(count, "passage")
        labels = title, self._progress or tally
        if labels != self._labels:  # Setting either repaints the whole box.
            self._list.border_title, self._list.border_subtitle = self._labels = labels

    @on(Input.Changed)
    @in_worker
    async def _typed(self, event: Input.Changed) -> None:
        self._moved()  # This delays the preview.
        await self.fill(unless_shown=True)  # Keys that arrive during one query share the next.
        self.box.release()

    @on(RowList.Highlighted)
    def _moved(self) -> None:
        self._preview.idle = self.found.file_in_view if self.found else ("", "")
        self._preview.show(self.rows.current, self.listing, is_typing=self._is_typing)

    def on_mount(self) -> None:
        self.watch(self.rows, "scroll_y", self._top_up, init=False)
        self.watch(self.rows, "virtual_size", self._top_up, init=False)

    def _top_up(self) -> None:
        """Fetch another page of results before the view reaches their end."""
        if self._may_have_more and self.rows.scroll_y >= self.rows.max_scroll_y - 1:
            self._limit *= 2
            self._fill_soon()

    @in_worker
    async def _fill_soon(self) -> None:
        await self.fill()

    @in_worker
    async def _index(self) -> None:
        due, pause = 0.0, _FIRST_CATCH_UP_SECONDS
        try:
            async with aclosing(indexing.build(self.store)) as steps:  # type: ignore[type-var]
                stage = "Reading"
                async for step in steps:
                    self._progress = f"{step} · ^c stops"
                    self._describe()
                    if self.found:
                        self.found.show_progress(step)
                    if step.stage != stage:
                        stage = step.stage
                        self.request_reload()
                    elif time.monotonic() > due:
                        due, pause = time.monotonic() + pause, min(2 * pause, _CATCH_UP_SECONDS)
                        await self.fill()
                        self._recount()
            # Normally nothing is left. If the cache cannot be written, this does it in memory.
            await asyncio.to_thread(self.store.search.refresh)
            self._progress = ""
        finally:
            self.is_indexing = False
            if self.found:
                self.found.show_progress(indexing.Step("", 0, 0))
        self.request_reload()

    def action_interrupt(self) -> None:
        self.workers.cancel_group(self, "_index")
        self._may_index, self._progress = False, "Indexing stopped; results are partial"
        self._describe()
