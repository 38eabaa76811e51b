"""What the assistant is told about how to behave, and what each other agent is given."""

import asyncio
import os
from collections.abc import Iterator

from mindpane.panes.context.account import file_blocks, overview_blocks
from mindpane.panes.notes import NoteEntry, NotesPane, heading
from mindpane.presentation.formatting import counted
from mindpane.presentation.instructions import brief_place
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.widgets.document import Document
from mindpane.widgets.text import line
from mindpane_store.agents.registry import installed, with_instructions
from mindpane_store.files.kinds import Kind
from mindpane_store.model.loading.entry import LoadedFile, State
from mindpane_store.model.loading.loading import Loading


class ContextPane(NotesPane):
    WATCHES = frozenset({Kind.CONTEXT, Kind.SOUL, Kind.INSTRUCTIONS})
    BINDINGS = [action("open")]

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.account = Document(classes="box")
        self.account.display = False
        self.entries.border_title = "The assistant"
        self._folder: str | None = None
        self._open_agent = self._shown = ""
        self._about: dict[str, tuple[Loading, LoadedFile | None]] = {}

    async def on_mount(self) -> None:
        await self.query_one("#detail").mount(self.account)

    def read_entries(self) -> list[NoteEntry]:
        entries = [
            NoteEntry(
                "system-context.md",
                "Instructions",
                "project",
                self.store.context,
                "Read by the assistant each turn; never by workers.",
                "No standing instructions yet. Tab here and press e to write some, or use "
                "/remember.",
            ),
            NoteEntry(
                "SOUL.md",
                "Personality",
                "global",
                self.store.soul,
                "Read by the assistant first, in every project.",
                "No personality yet. Tab here and press e to describe how it should come across.",
            ),
        ]
        present = installed()
        absent = [kind for kind in with_instructions() if kind not in present]
        for title, kinds in (("Your agents", present), ("Not installed", absent)):
            entries += [heading(title)] if kinds else []
            entries += (entry for kind in kinds for entry in self._agent(kind))
        return entries

    def _agent(self, kind: str) -> Iterator[NoteEntry]:
        loading = self.store.instructions.loaded(kind, self._folder)
        self._about[kind] = loading, None
        total = counted(sum(file.tokens for file in loading.files), "token")
        yield NoteEntry(kind, loading.agent.title, total, is_open=kind == self._open_agent)
        for number, file in enumerate(loading.files + loading.skipped):
            if kind == self._open_agent:
                self._about[key := f"{kind} {number}"] = loading, file
                is_loaded = file.state is State.LOADED
                size = (
                    ("cut " if file.cut_at else "") + f"{file.tokens:,}"
                    if is_loaded
                    else "not loaded"
                )
                name, depth = brief_place(file.path, loading.project), 1 + file.depth * is_loaded
                yield NoteEntry(key, name, size, depth=depth, is_muted=not is_loaded)

    async def enter(self, argument: str) -> None:
        """Open a note, or an agent by its kind and optionally the folder in which it starts."""
        if not (argument or self.note.is_dirty):
            argument = await asyncio.to_thread(self._leading_agent)
        kind, _, folder = argument.partition(" ")
        if kind.lower() in with_instructions():
            start = os.path.join(self.store.project_dir, os.path.expanduser(folder.strip()))
            self._folder = str(self.store.instructions.start_in(start))
            self._open_agent = argument = kind.lower()
            await self.reload(set())
        await super().enter(argument)

    def _leading_agent(self) -> str:
        """Return an installed agent to open first, if our assistant has no instructions."""
        return "" if self.store.context.exists() else next(iter(installed()), "")

    async def show_current(self) -> None:
        entry = self.entries.current
        about = self._about.get(entry.id) if entry else None
        self.note.display, self.account.display = not about, bool(about)
        if entry and about:
            loading, file = about
            self.account.border_title = line(entry.label)
            blocks = file_blocks(loading, file) if file else overview_blocks(loading)
            self.account.show(blocks, keep_place=entry.id == self._shown)
            self._shown = entry.id
        await super().show_current()

    def _file(self) -> LoadedFile | None:
        about = self._about.get(self.entries.current.id) if self.entries.current else None
        return about[1] if about and about[1] and about[1].state is not State.BROKEN else None

    def available(self) -> dict[str, object]:
        available, entry = super().available(), self.entries.current
        if self.account.display and entry:
            available["open"] = entry.is_open is not None or self._file()
        return available

    def action_open(self) -> None:
        """Unfold an agent into its files, or open a file in Memory."""
        if file := self._file():
            self.post_message(RunCommand(f"/memory {file.path}"))
        elif entry := self.entries.current:
            self._open_agent = "" if entry.is_open else entry.id
            self.request_reload()
