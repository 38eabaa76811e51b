"""Browse, search and manage sessions."""

import asyncio
from pathlib import Path

from textual.binding import Binding

from mindpane.panes.base import on_selected, stylesheet
from mindpane.panes.hand_over import hand_over, resume
from mindpane.panes.sessions.browser import ARCHIVED, HIDDEN, RUNNING, SESSIONS, TRASH, Browser
from mindpane.panes.sessions.outline import GROUPINGS, Outline
from mindpane.panes.sessions.rows import Group, key_of
from mindpane.presentation.formatting import short_path
from mindpane.presentation.sanitize import one_line
from mindpane.runtime.keys import action
from mindpane.runtime.messages import OpenSession, RunCommand
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import ask_text
from mindpane_store.activity.export import export_to_file
from mindpane_store.activity.search.hit import Hit
from mindpane_store.files.names import slugify
from mindpane_store.files.trash import Trashed
from mindpane_store.model.sessions.summary import OWN_SOURCE, SessionSummary
from mindpane_store.state.sessions.recovery import from_trash, trashed

_NEXT_VIEW = {SESSIONS: ARCHIVED, ARCHIVED: TRASH, TRASH: HIDDEN, HIDDEN: SESSIONS}


class SessionsPane(Browser):
    DEFAULT_CSS = stylesheet(__file__)
    BINDINGS = [
        action("interrupt", "Stop indexing", show=False),
        action("go_to", "Go to it"),
        action("resume_outside", "Resume"),
        action("open"),
        action("read", "Open in Chat"),
        action("restore", "Restore"),
        action("filter", "Search"),
        action("widen", "All projects"),
        action("narrow", "This project"),
        action("expand", "Subagents"),
        action("hand_over"),
        action("view", "Group"),
        action("new", waits=True),
        action("rename"),
        action("pin"),
        action("fork"),
        action("delete"),
        action("hide"),
        action("archived", "View archive, trash"),
        action("export"),
        action("move_up", show=False),
        action("move_down", show=False),
    ]

    ASKS = {
        "new": "Start a new chat?",
        "fork": "Copy {} into a new chat?",
        "delete": "Move {} to the trash?",
        "hide": "Hide {}? Its file stays.",
    }
    WHY_NOT = {
        **dict.fromkeys(
            ("go_to", "read", "rename", "hand_over", "pin", "fork", "export", "delete", "hide"),
            "Select a session in the list first.",
        ),
        **dict.fromkeys(("move_up", "move_down"), "Only a pinned session has a place of its own."),
        "expand": "This row has no subagents to unfold.",
        "view": "The trash is not grouped.",
        "widen": "This list covers all projects already.",
    }

    _last_deleted: Trashed | SessionSummary | None = None

    @property
    def selected(self) -> SessionSummary | None:
        row = item.summary if isinstance(item := self.rows.current, Hit) else None
        return row if isinstance(row, SessionSummary) else None

    @property
    def subject(self) -> str:
        return self.selected.title if self.selected else self.rows.current_name

    def question(self, binding: Binding) -> str:
        if binding.description == "Restore" and not self._is_away and (last := self._last_deleted):
            title = last.label if isinstance(last, Trashed) else last.title
            return f"Restore “{one_line(title, 36)}”?"
        return super().question(binding)

    @property
    def _is_away(self) -> bool:
        """True if the row under the cursor is deleted, hidden or in our archive."""
        row = self.selected
        is_archived = row and row.archived and row.source == OWN_SOURCE
        return isinstance(self.rows.current, Trashed) or bool(
            is_archived or (row and self.view == HIDDEN)
        )

    def available(self) -> dict[str, object]:
        row, item = self.selected, self.rows.current
        if self.found and self.found.has_focus_within:
            row = item = None
        is_own = bool(row and row.source == OWN_SOURCE)
        is_running = row and row.id in self.services.runs
        can_resume = row and not is_own and self.store.sources.can_resume(row)
        return {
            "interrupt": self.is_indexing,
            "go_to": is_running,
            "resume_outside": can_resume and not is_running,
            "open": isinstance(item, Hit | Group) and not (can_resume or is_running),
            "read": row,
            "widen": self.is_narrowed,
            "narrow": self.is_wide,
            "expand": isinstance(self.rows.items, Outline)
            and row
            and row.subagent_count
            and row.parent is None,
            "view": self.view != TRASH,
            "restore": (item and self._is_away) or self._last_deleted is not None,
            "delete": is_own,
            "hide": row and not is_own and self.view != HIDDEN,
            **dict.fromkeys(("rename", "hand_over", "pin", "fork", "export"), bool(row)),
            **dict.fromkeys(("move_up", "move_down"), bool(row and row.pinned)),
        }

    def action_open(self, to_read: bool = False) -> None:
        if not isinstance(hit := self.rows.current, Hit):
            self.action_expand()
            return
        if hit.kind == "note":
            pane = "memory" if hit.id.lower().startswith(("memory", "/")) else "context"
            self.post_message(RunCommand(f"/{pane} {hit.id}:{hit.position + 1}"))
            return
        is_placed = hit.highlights or hit.position
        self.post_message(OpenSession(hit.id, hit.position if is_placed else None, to_read))

    def action_read(self) -> None:
        self.action_open(to_read=True)

    @in_worker
    async def action_widen(self) -> None:
        self.is_wide = not self.is_wide
        await self.fill()

    action_narrow = action_widen

    @in_worker
    async def action_expand(self) -> None:
        if item := self.rows.current:
            self.toggled ^= {key_of(item)}
            await self.fill()

    @in_worker
    async def action_view(self) -> None:
        names = [*GROUPINGS]
        self.grouping, self.toggled = names[(names.index(self.grouping) + 1) % len(names)], set()
        await self.fill()

    @on_selected
    async def action_hand_over(self, row: SessionSummary) -> None:
        await hand_over(self, row.id)

    def action_new(self) -> None:
        self.post_message(RunCommand("/new"))

    @in_worker
    async def action_archived(self) -> None:
        self.view = _NEXT_VIEW[SESSIONS if self.view == RUNNING else self.view]
        if self.view == HIDDEN and not (self.listing and self.listing.labels.hidden):
            self.view = SESSIONS
        await self.fill()
        self.refresh_bindings()

    @on_selected
    async def action_rename(self, row: SessionSummary) -> None:
        help = "With no title, the start of the first message is shown."
        if row.source != OWN_SOURCE:
            help = "The title is for mindpane alone. With none, the agent's own is shown."
        title = await ask_text(self, "Rename", row.title, help=help, verb="Rename")
        if title is not None and title != row.title:
            await self.write(self.store.sessions.rename, row.id, title.strip())

    @on_selected
    async def action_pin(self, row: SessionSummary) -> None:
        await self.write(self.store.sessions.pin, row.id, not row.pinned)

    def action_move_up(self) -> None:
        self._move_pin(-1)

    def action_move_down(self) -> None:
        self._move_pin(1)

    @in_worker
    async def _move_pin(self, step: int) -> None:
        """Swap a pin with the next one on screen, whatever other pins lie between them."""
        row, index, items = self.selected, self.rows.cursor + step, self.rows.items
        if not row or self.box.value or not 0 <= index < len(items):
            return

        def swap(first: str, second: str) -> None:
            keys = [pin.key for pin in self.store.pins.all()]
            if first in keys and second in keys:
                self.store.pins.reorder([{first: second, second: first}.get(k, k) for k in keys])

        await self.write(swap, row.id, items[index].id)

    @on_selected
    async def action_fork(self, row: SessionSummary) -> None:
        self.post_message(OpenSession(await asyncio.to_thread(self.store.sessions.fork, row.id)))
        self.notify("This is a copy. The original is unchanged.")

    @on_selected
    async def action_export(self, row: SessionSummary) -> None:
        help = f"End the name in .json for JSON. It goes in {short_path(Path.cwd())} by default."
        if name := await ask_text(
            self, "Export to", f"{slugify(row.title)}.md", help=help, verb="Export"
        ):
            path = Path(name.strip()).expanduser().absolute()
            await asyncio.to_thread(lambda: export_to_file(self.store.sessions.get(row.id), path))
            self.notify(f"Exported to {short_path(path)}")

    @on_selected
    async def action_delete(self, row: SessionSummary) -> None:
        await self.write(self.store.sessions.delete, row.id)
        entries = await asyncio.to_thread(trashed, self.store.sessions.places)
        self._last_deleted = next((e for e in entries if str(e.path) == row.path), None)
        self.refresh_bindings()
        self.notify(f"Moved “{one_line(row.title, 40)}” to the trash. Press u to restore it.")

    @on_selected
    async def action_hide(self, row: SessionSummary) -> None:
        await self.write(self.store.sessions.hide, row.id)
        self._last_deleted = row
        self.refresh_bindings()
        self.notify(f"Hid “{one_line(row.title, 40)}”. Its file stays. Press u to show it.")

    @in_worker
    async def action_restore(self) -> None:
        """Restore this deleted, archived or hidden row, or else the one that was removed last."""
        item, row, sessions = self.rows.current, self.selected, self.store.sessions
        if row and row.archived and row.source == OWN_SOURCE and self.view != HIDDEN:
            await self.write(sessions.unarchive, row.id)
            self.notify(f"Restored “{one_line(row.title, 40)}”.")
            return
        entry = item if isinstance(item, Trashed) else row if self.view == HIDDEN else None
        entry, self._last_deleted = entry or self._last_deleted, None
        if isinstance(entry, Trashed):
            await self.write(from_trash, sessions.places, entry)
            self.notify(f"Restored “{one_line(entry.label, 40)}”.")
        elif entry:
            await self.write(sessions.hide, entry.id, False)
            self.notify(f"Restored “{one_line(entry.title, 40)}”.")

    action_resume_outside = action_go_to = on_selected(resume)
