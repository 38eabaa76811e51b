"""What the assistant is told about how to behave, and what each other agent is given."""

import asyncio
import os
from collections.abc import Iterator

from mindpane.panes.changes import confirm_change
from mindpane.panes.context.account import file_blocks, overview_blocks, part_blocks
from mindpane.panes.notes import NoteEntry, NotesPane, heading
from mindpane.presentation.account import label, size, trim_question
from mindpane.presentation.instructions import brief_place
from mindpane.presentation.wiring import sentences
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import Document
from mindpane.widgets.text import line
from mindpane_store.agents.registry import installed, with_instructions
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.model.extensions.extension import Extension
from mindpane_store.model.loading.entry import LoadedFile, State
from mindpane_store.steering.extensions.account import MCP, Account, Part
from mindpane_store.steering.extensions.switching import set_enabled
from mindpane_store.steering.extensions.trimming import trim


class ContextPane(NotesPane):
    WATCHES = frozenset({Kind.CONTEXT, Kind.SOUL, Kind.INSTRUCTIONS})
    BINDINGS = [
        action("open"),
        action("trim", waits=False),
        action("switch", "Switch off", waits=False),
        action("test", waits=False),
    ]
    WHY_NOT = {
        **NotesPane.WHY_NOT,
        "trim": "Select an agent first.",
        "switch": "Select a skill, a server or another part that has a switch.",
        "test": "Only an MCP server can be tested.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.account = Document(classes="box")
        self.account.display = False
        self.entries.border_title = "The assistant"
        self._folder: str | None = None
        self._open_agent = self._shown = ""
        self._about: dict[str, tuple[Account, Part | None]] = {}
        self._with_history = False  # The first count reads every log, so the list is drawn before.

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
        for title, kinds in (("Your agents' tokens", present), ("Not installed", absent)):
            entries += [heading(title)] if kinds else []
            entries += (entry for kind in kinds for entry in self._agent(kind, kind in present))
        return entries

    def _agent(self, kind: str, is_present: bool) -> Iterator[NoteEntry]:
        with_history = is_present and self._with_history
        account = self.store.account(kind, self._folder, with_history=with_history)
        loading, is_open = account.loading, kind == self._open_agent
        self._about[kind] = account, None
        yield NoteEntry(kind, loading.agent.title, size(account.tokens), is_open=is_open)
        for part in account.parts if is_open else ():
            self._about[key := f"{kind} {part.kind} {part.name} {part.path}"] = account, part
            cut = "cut " if getattr(part.source, "cut_at", None) else ""
            yield NoteEntry(key, label(account, part), cut + size(part.tokens), depth=1)
        for file in loading.skipped if is_open else ():
            self._about[key := f"{kind} {file.path}"] = account, Part("", "", file.path, 0, file)
            name = brief_place(file.path, loading.project)
            yield NoteEntry(key, name, "not loaded", depth=1, is_muted=True)

    async def reload(self, changes: set[FileEvent]) -> None:
        await super().reload(changes)
        if not self._with_history:
            self._with_history = True
            self.call_after_refresh(self.request_reload)

    async def enter(self, argument: str) -> None:
        """Open a note, or an agent by its kind and optionally the folder in which it starts."""
        if not (argument or self.note.is_dirty):
            argument = await asyncio.to_thread(self._leading_agent)
        kind, _, folder = argument.partition(" ")
        if kind.lower() in with_instructions():
            start = os.path.join(self.store.project_dir, os.path.expanduser(folder.strip()))
            self._folder = str(self.store.instructions.start_in(start))
            self._open_agent = argument = kind.lower()
            await super().enter(argument)  # Now, as the first reload can take seconds.
            await self.reload(set())
        await super().enter(argument)

    def _leading_agent(self) -> str:
        """Return an installed agent to open first, if our assistant has no instructions."""
        return "" if self.store.context.exists() else next(iter(installed()), "")

    def _current(self) -> tuple[Account | None, Part | None]:
        return self._about.get(entry.id if (entry := self.entries.current) else "", (None, None))

    async def show_current(self) -> None:
        entry, (account, part) = self.entries.current, self._current()
        self.note.display, self.account.display = not account, bool(account)
        if entry and account:
            self.account.border_title = line(entry.label)
            if part and isinstance(part.source, LoadedFile):
                blocks = file_blocks(account.loading, part.source)
            else:
                blocks = part_blocks(account, part) if part else overview_blocks(account)
            self.account.show(blocks, keep_place=entry.id == self._shown)
            self._shown = entry.id
        await super().show_current()

    def available(self) -> dict[str, object]:
        available, (account, part) = super().available(), self._current()
        source = part and part.source
        if account:
            available["open"] = not (
                isinstance(source, LoadedFile)
                and (source.state is State.BROKEN or source not in account.loading.entries)
            )
        return available | {
            "trim": account,
            "switch": part and not isinstance(source, LoadedFile),
            "test": part and part.kind == MCP,
        }

    def action_open(self) -> None:
        """Unfold an agent into its parts, or go to the pane that holds a part."""
        if part := self._current()[1]:
            command = f"/{'mcp' if part.kind == MCP else 'skills'} {part.name}"
            is_file = isinstance(part.source, LoadedFile)
            self.post_message(RunCommand(f"/memory {part.path}" if is_file else command))
        elif entry := self.entries.current:
            self._open_agent = "" if entry.is_open else entry.id
            self.request_reload()

    def action_test(self) -> None:
        account, part = self._current()
        if account and part:
            self.post_message(RunCommand(f"/mcp --test {account.loading.agent.kind} {part.name}"))

    @in_worker
    async def action_switch(self) -> None:
        account, part = self._current()
        if not (account and part) or isinstance(source := part.source, LoadedFile):
            return
        if isinstance(source, Extension):
            plan = await asyncio.to_thread(
                set_enabled, self.store.extensions, account.finder, source, False
            )
        else:
            plan = await asyncio.to_thread(self.store.agent_servers.set_enabled, source, False)
        await confirm_change(self, plan, f"Switch {part.name} off?", "Switch off")

    @in_worker
    async def action_trim(self) -> None:
        if not (shown := self._current()[0]):
            return
        store = self.store
        account = await asyncio.to_thread(store.account, shown.loading.agent.kind, self._folder)
        plan = await asyncio.to_thread(trim, store.extensions, store.agent_servers, account)
        if not plan.parts:
            self.notify(f"Nothing can be trimmed. {sentences(plan.change.notes)}")
            return
        plan.change.notes.insert(0, f"unused for 30 days: {', '.join(p.name for p in plan.parts)}")
        told = "Trimmed. /undo takes it all back."
        await confirm_change(self, plan.change, trim_question(plan), "Trim", told)
