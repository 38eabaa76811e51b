"""What Memory and Context share: a list of Markdown files beside the one that is open."""

import asyncio
import re
from collections.abc import Sequence
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.content import Content

from mindpane.panes.base import Pane, stylesheet
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.note_editor import NoteEditor
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, line, plain
from mindpane_store import NotFoundError, UntrustedError
from mindpane_store.files.kinds import FileEvent
from mindpane_store.files.text_file import TextFile

_ROOMY_WIDTH, _KEPT_WORDS = 34, ("untrusted", "deleted", "cut")


class NoteEntry(NamedTuple):
    """A row of the list. `id` is the file's path in its folder, or another agent's whole path.

    An entry with no `file` is a view, a heading or a branch. `group` is shown at the right of the
    row. `trust` is what must be granted before the file is read.
    """

    id: str
    label: str
    group: str = ""
    file: TextFile | None = None
    readers: str = ""
    advice: str = "This file is empty. Tab here and press e to write it."
    template: str = ""
    pinned: bool = False
    title: str = ""
    depth: int = 0
    is_heading: bool = False
    is_open: bool | None = None
    is_changed: bool = False
    is_muted: bool = False
    trust: Sequence[str] | None = None


def heading(label: str) -> NoteEntry:
    return NoteEntry(f"#{label}", label, is_heading=True)


class _Tree(RowList[NoteEntry]):
    def __init__(self) -> None:
        super().__init__(self._row, lambda entry: entry.id, classes="box")

    def _row(self, entry: NoteEntry) -> ListRow:
        """Draw an entry.

        A narrow row drops its later readers first, and the start of its path last.
        """
        if entry.is_heading:
            return ListRow(line(entry.label, "bold $text-primary"))
        marks = "  " * entry.depth + {None: "", True: "− ", False: "+ "}[entry.is_open]
        changed, label, right = "• " if entry.is_changed else "", entry.label, entry.group
        room = self.scrollable_content_region.width - 3 - len(marks + changed)
        if len(label + right) > room and len(words := right.split()) > 2:
            right = f"{words[0]}… {words[-1]}"
        if len(label + right) > room or (entry.file and self.size.width < _ROOMY_WIDTH):
            kept = (word for word in right.split() if word[0].isdigit() or word in _KEPT_WORDS)
            right = next(kept, "–" if entry.is_muted else "")
        if len(label) > (room := max(8, room - len(right))) and "/" in label:
            label = f"…{label[1 - room :]}"
        name = line(("★ " if entry.pinned else "") + label, MUTED if entry.is_muted else "")
        left = Content.assemble((marks, MUTED), (changed, "bold $text-warning"), name)
        return ListRow(left, plain(right, MUTED))

    def action_step(self, rows: int) -> None:
        """Move the cursor, skipping headings."""
        super().action_step(rows)
        if self.current and self.current.is_heading:
            super().action_step(-1 if rows < 0 else 1)


class _Untrusted(TextFile):
    def read(self) -> str:
        cause = "is outside the project's own content, so it has not been read"
        raise UntrustedError(cause, "If you expect that, press a.", self.path)


class NotesPane(Pane):
    DEFAULT_CSS = stylesheet(__file__)
    BINDINGS = [
        action("save"),
        action("discard", "Discard"),
        action("open", "Create"),
        action("approve", "Trust the link", waits=False),
        action("edit"),
        action("external"),
        action("history"),
        action("back", show=False),
    ]
    WHY_NOT = {
        **dict.fromkeys(("save", "discard"), "Nothing is being edited."),
        **dict.fromkeys(("edit", "external", "history"), "Open a file first."),
        "approve": "Only a link that leads out of the project needs your trust.",
        "open": "It is open already. Press e to edit it.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.entries = _Tree()
        self.note = NoteEditor(self.store, classes="box")

    @property
    def subject(self) -> str:
        return self.entries.current.label if self.entries.current else ""

    def read_entries(self) -> list[NoteEntry]:
        """Read the list's entries. It runs in a thread."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Horizontal(self.entries, Container(self.note, id="detail"), classes="columns")

    async def reload(self, changes: set[FileEvent]) -> None:
        if (file := self.note.file) and any(path == file.path for _, path in changes):
            # Show the text in the same frame as the list, so that it is not delayed.
            await self.show_current()
        entries = await asyncio.to_thread(self.read_entries)
        current = self.entries.current
        if current and self.note.is_dirty and all(entry.id != current.id for entry in entries):
            entries.append(current)  # Its file is gone, or new, and it has unsaved typing.
        self.entries.set_items(entries)
        self.entries.action_step(0)
        await self.show_current()

    async def enter(self, argument: str) -> None:
        """Open the entry with this id or label. A suffix `:LINE` scrolls to that line."""
        place = re.fullmatch(r"(.+):(\d{1,9})", argument)
        wanted = (place[1] if place else argument).casefold()
        rows = [entry for entry in self.entries.items if not entry.is_heading]
        found = (e for e in rows if wanted in (e.id.casefold(), e.label.casefold()))
        entry = next(found, None) if argument else self.entries.items[0]
        if entry is None:
            raise NotFoundError(f"there is no note {argument!r}", "Pick one from the list.")
        if argument or not self.note.is_dirty:
            self.entries.move_to(entry.id)
            await self.show_current()
        if place:
            self.note.reveal_line(int(place[2]))
        if self.note.is_dirty:
            self.start_at(self.note.editor)

    async def show_current(self) -> None:
        entry = self.entries.current
        if entry and entry.file:
            file, folder = entry.file, self.store.folder_for(entry.file.path)
            is_users = folder.root == self.store.data_dir
            title = entry.title or (entry.id if is_users else f"{folder.root.name}/{entry.id}")
            file = _Untrusted(folder, file.path) if entry.trust else file
            await self.note.show(file, title, entry.readers, entry.advice, entry.template)
        self.refresh_bindings()

    @on(RowList.Highlighted)
    @in_worker
    async def _highlighted(self, event: RowList.Highlighted) -> None:
        if event.rows is self.entries:
            await self.show_current()

    def available(self) -> dict[str, object]:
        note = self.note
        is_new = note.template and note.saved is None and not note.is_editing and not note.problem
        available: dict[str, object] = {
            **dict.fromkeys(("save", "discard", "back"), note.is_editing),
            **dict.fromkeys(("edit", "external", "history"), not note.editor.has_focus),
            "approve": isinstance(note.problem, UntrustedError),
            "open": is_new,
        }
        return available if note.display else dict.fromkeys(available, False)

    @in_worker
    async def action_open(self) -> None:
        file, template = self.note.file, self.note.template
        if file:
            await self.write(file.update, lambda old: old or template)

    async def action_edit(self) -> None:
        # Not a worker: the keys that follow must already go to the editor.
        if self.note.file is None:
            await self.reload(set())
        if self.note.problem:
            self.notify(str(self.note.problem), severity="error")
        else:
            self.note.edit()

    @in_worker
    async def action_external(self) -> None:
        await self.note.edit_outside()

    @in_worker
    async def action_save(self) -> None:
        await self.note.save()
        self.request_reload()

    @in_worker
    async def action_discard(self) -> None:
        question = ("Discard your unsaved changes?", "The saved file stays as it is.", "Discard")
        if not self.note.is_dirty or await confirm(self, *question):
            self.note.discard()

    async def action_back(self) -> None:
        self.note.leave()
        await self.app.run_action("back")

    @in_worker
    async def action_approve(self) -> None:
        problem, entry = self.note.problem, self.entries.current
        if entry and entry.trust:
            body = f"{entry.trust[2]} is outside the project's own content."
            body += "\n\nIf you trust it, that file is shown, searched and written to."
            if await confirm(self, "Trust this file?", body, "Trust"):
                await self.write(self.store.approvals.grant, *entry.trust)
        elif problem and problem.path:
            body = (
                f"{problem.path} {problem.cause}.\n\nIf you trust it, that file is sent to "
                "models and written to."
            )
            if await confirm(self, "Trust this link?", body, "Trust"):
                await self.write(self.store.approvals.trust_link, problem.path)

    def action_history(self) -> None:
        if self.note.file:
            self.post_message(RunCommand(f"/history {self.note.file.path}"))
