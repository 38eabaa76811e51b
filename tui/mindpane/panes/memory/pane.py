"""Every agent's instructions and memory, as a tree, with who wrote each line and what changed."""

import asyncio
import os
from pathlib import Path
from typing import Any

from mindpane.panes.list_detail import ListDetailPane
from mindpane.panes.memory.tree import FACTS, INBOX, PROBLEMS, RULES, Tree, agent_entry, topic_entry
from mindpane.panes.notes import NoteEntry, NotesPane
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged, Notice, OpenSession
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.blame import BlameView
from mindpane.widgets.dialogs import Choice, ask_text, choose
from mindpane_store.files.kinds import WITH_INSTRUCTIONS, FileEvent, Kind
from mindpane_store.files.names import slugify

CHANGES = "changes"
_PAUSE_SECONDS = 0.5


class MemoryPane(NotesPane):
    WATCHES = WITH_INSTRUCTIONS | {Kind.PINS, Kind.STATE}
    BINDINGS = [
        action("keep", "Keep"),
        action("restore", "Revert"),
        action("open"),
        action("blame"),
        action("new"),
        action("pin"),
        action("delete"),
    ]
    WHY_NOT = {
        **NotesPane.WHY_NOT,
        "keep": "Select a change first. A • marks the files that have one.",
        "blame": "Select a saved file first.",
        "pin": "Only mindpane's topics, logs and workers' memories are pinned.",
        "delete": "Another agent's file is deleted by hand, never from here.",
        "new": "Go to the list of files first.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.views: dict[str, ListDetailPane[Any]] = {}
        self.files, self.blame = Tree(self.store), BlameView(self.store, classes="box")
        self.entries.border_title = "This project"
        self._surveying, self._is_survey_due = asyncio.Lock(), False
        self._checks = 0
        self._shown: str | None = None  # The entry for which `_blames` was last set.
        self._blames = self.blame.display = False

    async def on_mount(self) -> None:
        await self.query_one("#detail").mount(self.blame)

    def read_entries(self) -> list[NoteEntry]:
        return self.files.entries()

    async def reload(self, changes: set[FileEvent]) -> None:
        """Reload the open file first, and the list of all projects' files afterwards."""
        await super().reload(changes)
        self._is_survey_due = True
        self._survey_soon()

    @in_worker
    async def _survey_soon(self) -> None:
        await self._survey()

    async def _survey(self) -> None:
        async with self._surveying:
            while self._is_survey_due:
                self._is_survey_due = False
                # The first time, this project's files need not wait for those of the others.
                for everywhere in (False, True)[self.files.is_whole :]:
                    await asyncio.to_thread(self.files.survey, everywhere)
                    await super().reload(set())
        self._count_problems()

    @in_worker
    async def _count_problems(self) -> None:
        """Count the problems once changes pause, since the check reads every file."""
        turn = self._checks = self._checks + 1
        await asyncio.sleep(_PAUSE_SECONDS)
        if turn == self._checks:
            await asyncio.to_thread(self.store.extensions.arrivals.look)
            count = len(await asyncio.to_thread(self.store.linter.check))
            if count != self.files.problems:
                self.files.problems = count
                await super().reload(set())

    def files_changed(self, changes: set[FileEvent]) -> None:
        super().files_changed(changes)
        for view in self.views.values():
            view.files_changed(changes)

    async def enter(self, argument: str) -> None:
        """Open a note or any agent's file. `changes` opens the first file that has one."""
        arrivals = self.store.extensions.arrivals
        if argument == CHANGES and (new := await asyncio.to_thread(arrivals.list)):
            first = new[0].cell
            more = f", and {len(new) - 1} more" if new[1:] else ""
            text = f"New or changed: the {first.kind} {first.name}{more}."
            self.post_message(Notice(text, command=f"/skills {first.name}", offer="Review"))
            if not await asyncio.to_thread(
                lambda: self.store.audit.changed(self.store.instructions.known_files())
            ):
                return
        if argument and all(argument != entry.id for entry in self.entries.items):
            await self._survey()
            argument = self.files.reveal(None if argument == CHANGES else argument)
            await super().reload(set())
        elif not argument and not await asyncio.to_thread(self.store.memory.exists):
            await asyncio.to_thread(self.files.survey, False)
            if not self.note.is_dirty and (argument := self.files.leading()):
                await super().reload(set())
        self._shown = None
        await super().enter(argument)
        if view := self.views.get(argument):
            self.start_at(view.rows)

    async def show_current(self) -> None:
        entry = self.entries.current
        wanted = entry.id if entry and entry.id in (FACTS, INBOX, PROBLEMS, RULES) else ""
        if wanted and wanted not in self.views:
            from mindpane.panes.memory.facts import FactsView
            from mindpane.panes.memory.inbox import InboxView
            from mindpane.panes.memory.problems import ProblemsView
            from mindpane.panes.memory.rules import RulesView

            view_classes: dict[str, type[ListDetailPane[Any]]] = {
                FACTS: FactsView,
                INBOX: InboxView,
                PROBLEMS: ProblemsView,
                RULES: RulesView,
            }
            self.views[wanted] = view_classes[wanted](self.services)
            self.views[wanted].display = False
            await self.query_one("#detail").mount(self.views[wanted])
        for name, view in self.views.items():
            was_shown, view.display = view.display, name == wanted
            if view.display and not was_shown:
                view.opened()
        await super().show_current()
        if entry is not self.entries.current:
            return  # The cursor has moved on.
        if entry and entry.id != self._shown:
            self._shown, self._blames = entry.id, entry.is_changed
        can_blame = entry and entry.file and not self.note.is_editing and not self.note.problem
        had_keys = self.note.has_focus_within or self.blame.has_focus_within
        self.blame.display = bool(self._blames and can_blame)
        self.note.display = bool(entry and entry.file) and not self.blame.display
        if had_keys and not self.note.is_editing:
            self.screen.set_focus(self.blame.rows if self.blame.display else self.note.view)
        if self.blame.display and entry and entry.file:
            self._load_blame(entry.file.path)
        self.refresh_bindings()

    @in_worker
    async def _load_blame(self, path: Path) -> None:
        await self.blame.show(path, self.note.border_title)
        self.refresh_bindings()

    def available(self) -> dict[str, object]:
        entry, note, available = self.entries.current, self.note, super().available()
        is_saved = entry and entry.file and note.saved is not None and not note.is_editing
        is_ours = is_saved and entry and not os.path.isabs(entry.id)
        if self.blame.display:
            available |= dict.fromkeys(("edit", "external", "history"), True)
            available["open"] = self.blame.credit.session
        elif not note.display:
            available["open"] = self.entries.has_focus
        return available | {
            **dict.fromkeys(("keep", "restore"), self.blame.display and self.blame.change),
            "blame": is_saved or self.blame.display,
            "new": not note.editor.has_focus and (note.display or self.entries.has_focus),
            "delete": is_ours,
            "pin": is_ours and entry and entry.id.startswith("memory/"),
        }

    def why_not(self, action: str) -> str:
        if action == "open" and self.blame.display:
            return "No conversation is known for this line."
        return super().why_not(action)

    def action_open(self) -> None:
        entry = self.entries.current
        if self.blame.display and (credit := self.blame.credit).session:
            self.post_message(OpenSession(credit.session, credit.message))
        elif entry and entry.is_open is not None:
            self.files.fold(entry)
            self.request_reload()
        elif entry and (view := self.views.get(entry.id)):
            view.focus_main()
        else:
            super().action_open()

    async def action_blame(self) -> None:
        self._blames = not self.blame.display
        await self.show_current()
        if self.blame.display:
            self.screen.set_focus(self.blame.rows)

    async def action_edit(self) -> None:
        if self.blame.display:
            await self.action_blame()
        await super().action_edit()

    @in_worker
    async def action_external(self) -> None:
        if self.blame.display:
            await self.action_blame()
        await self.note.edit_outside()

    @in_worker
    async def action_keep(self) -> None:
        if change := self.blame.change:
            await self.write(self.store.audit.review.keep, change, told="Kept.")
            self.post_message(FilesChanged({FileEvent(Kind.INSTRUCTIONS, change.path)}))

    @in_worker
    async def action_restore(self) -> None:
        if change := self.blame.change:
            told = "Reverted. /undo brings the change back."
            await self.write(self.store.audit.review.revert, change, told=told)

    @in_worker
    async def action_new(self) -> None:
        kind = await choose(
            self, "New note", "", Choice("t", "Topic"), Choice("a", "An agent's memory")
        )
        name = kind and await ask_text(self, "Topic" if kind == "t" else "The agent's name")
        if not name:
            return
        entry = (
            topic_entry(self.store, slugify(name))
            if kind == "t"
            else agent_entry(self.store, name.strip())
        )
        if entry.file:
            await asyncio.to_thread(entry.file.update, lambda old: old or f"# {name}\n\n")
        await self.reload(set())
        await self.enter(entry.id)
        self.note.edit()
        self.note.editor.move_cursor(self.note.editor.document.end)

    @in_worker
    async def action_pin(self) -> None:
        if entry := self.entries.current:
            pins = self.store.pins
            if entry.pinned:
                await self.write(pins.delete, entry.id)
            else:
                await self.write(pins.pin, "note", entry.id, entry.label)

    @in_worker
    async def action_delete(self) -> None:
        if (entry := self.entries.current) and entry.file:
            told = f"Moved {entry.label} to the trash. /undo brings it back."
            await self.write(self.store.trash.put, entry.file.path, entry.label, told=told)
