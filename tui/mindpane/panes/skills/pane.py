"""Every agent's skills, subagents, commands, hooks, plugins and styles, with their switches."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input

from mindpane.panes.base import Pane, on_selected
from mindpane.panes.changes import confirm_change
from mindpane.panes.skills.table import LEGEND, ExtensionTable
from mindpane.presentation.formatting import counted, short_path
from mindpane.presentation.fuzzy import has_words
from mindpane.presentation.instructions import when
from mindpane.runtime.external_editor import edit_externally, while_suspended
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import (
    Block,
    Document,
    LabelledBlock,
    diff_blocks,
    markdown_blocks,
    text_blocks,
)
from mindpane.widgets.fields import FormField
from mindpane.widgets.form import FormDialog, Values
from mindpane.widgets.rows import FilterBox, RowList
from mindpane.widgets.text import line
from mindpane_store import StoreError
from mindpane_store.agents.registry import installed, with_instructions
from mindpane_store.files.change import Change
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.files.text_file import TextFile
from mindpane_store.model.extensions.extension import COMMAND, KINDS, SKILL, STYLE, SUBAGENT
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.extensions import copying, switching
from mindpane_store.steering.extensions.arrivals import Arrival
from mindpane_store.steering.extensions.table import Cell, Row
from mindpane_store.text.masking import MASK, redact
from mindpane_store.text.parsing.front_matter import without_front_matter

_LABELS, _EXCERPT = 12, 20_000


class SkillsPane(Pane):
    DEFAULT_CSS = """
    SkillsPane > Vertical { height: 3fr; }
    SkillsPane > Document { height: 2fr; }
    """
    WATCHES = frozenset({Kind.SKILLS, Kind.STATE, Kind.SETTINGS, Kind.INSTRUCTIONS})
    BINDINGS = [
        action("switch"),
        action("edit", waits=True),
        action("copy", "Copy to", waits=False),
        action("delete", "Remove", waits=False),
        action("approve", "Accept"),
        action("filter"),
    ]
    WHY_NOT = {
        **dict.fromkeys(
            ("switch", "edit", "delete"), "This agent does not have it. ←→ choose another."
        ),
        "copy": "Only a skill, a subagent or a command can be copied.",
        "approve": "Only a new or changed hook, plugin or script waits for your word.",
    }
    KINDS: ClassVar[Sequence[str]] = KINDS
    TITLE: ClassVar[str] = "Skills and other extensions"
    EMPTY: ClassVar[str] = (
        "No agent has a skill here yet. A skill is a folder with a SKILL.md: a name and a "
        "description in front matter, then instructions. Our assistant's go under skills/ in the "
        "data folder."
    )

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.table = ExtensionTable(self.EMPTY)
        self.detail = Document(classes="box")
        self._filter = FilterBox(self.table, "Filter by name, kind or plugin")
        self._rows: list[Row] = []
        self._arrivals: dict[str, Arrival] = {}
        self._with_uses = False  # The first count reads every log, so the table is drawn before.

    def compose(self) -> ComposeResult:
        box = Vertical(self._filter, self.table.header, self.table, classes="box")
        box.border_title, box.border_subtitle = self.TITLE, LEGEND
        yield box
        yield self.detail

    @property
    def selected(self) -> Cell | None:
        return self.table.cell

    @property
    def subject(self) -> str:
        return cell.name if (cell := self.table.cell) else ""

    def read(self) -> None:
        """Read what the pane shows. It runs in a thread."""
        extensions = self.store.extensions
        rows = extensions.table(with_uses=self._with_uses)
        self._rows = [row for row in rows if row.first.kind in self.KINDS]
        self._arrivals = {one.cell.identity: one for one in extensions.arrivals.list()}
        shown = {*installed(), *(cell.agent for row in rows for cell in row.cells)}
        self.table.agents = [*(kind for kind in with_instructions() if kind in shown), OWN_SOURCE]

    async def reload(self, changes: set[FileEvent]) -> None:
        await asyncio.to_thread(self.read)
        self.table.new = self._arrivals
        self._show_rows()
        if not self._with_uses:
            self._with_uses = True
            self.call_after_refresh(self.request_reload)

    async def enter(self, argument: str) -> None:
        self._filter.fill(argument)

    @on(Input.Changed)
    def _show_rows(self) -> None:
        def matches(row: Row) -> bool:
            text = " ".join(f"{c.kind} {c.name} {c.plugin} {c.command}" for c in row.cells)
            return has_words(text, self._filter.value)

        self.table.empty = "Nothing matches." if self._rows else self.EMPTY
        self.table.show([*filter(matches, self._rows)])
        self._show_details()

    @on(RowList.Highlighted)
    def _show_details(self, moved: RowList.Highlighted | None = None) -> None:
        row, cell = self.table.current, self.table.cell
        self.table.show_header()
        self.detail.display = row is not None
        if row:
            mark = "" if not cell else "○ " if cell.off else "● "
            self.detail.border_title = line(
                f"{mark}{(cell or row.first).name} · {self.table.agent}"
            )
            blocks = self.details(row, cell) if cell else text_blocks(self._gap(row), "muted")
            self.detail.show(blocks, keep_place=not moved)
        self.refresh_bindings()

    def _gap(self, row: Row) -> str:
        agent, kind = self.table.agent, row.first.kind
        if any(other.first[:2] == row.first[:2] and other.of(agent) for other in self._rows):
            return f"{agent} has a {kind} of its own by this name, in another row."
        offer = " y copies it there." if self.available()["copy"] else ""
        return f"{agent} does not have this {kind}.{offer}"

    def details(self, row: Row, cell: Cell) -> list[Block]:
        blocks = text_blocks(cell.problem, "error") if cell.problem else []
        if arrival := self._arrivals.get(cell.identity):
            blocks += text_blocks("New or changed since you last looked:", "warning")
            blocks += diff_blocks(arrival.diff.rstrip())
        use = row.use
        facts = {
            "Command": cell.command,
            "When": cell.event,
            "About": cell.description,
            "Origin": cell.origin,
            "Off": cell.off,
            "At start": "; ".join(
                filter(None, (counted(cell.tokens, "token") if cell.tokens else "", cell.cut))
            ),
            "Uses": use
            and f"{use.recent:,} in 30 days" + (f", last {when(use.last)}" if use.last else ""),
            "Differs": row.differs and "another agent has a copy with other content",
            "File": short_path(cell.path),
        }
        blocks += (LabelledBlock(label, text, _LABELS) for label, text in facts.items() if text)
        return blocks + self._text_of(cell)

    def _text_of(self, cell: Cell) -> list[Block]:
        if cell.kind not in (SKILL, SUBAGENT, COMMAND, STYLE) or not cell.path.endswith(".md"):
            return []
        try:
            text = TextFile(self.store.folder_for(path := Path(cell.path)), path).read()
        except StoreError:
            return []  # The cell's problem names the cause.
        return text_blocks("") + markdown_blocks(
            redact(without_front_matter(text)[:_EXCERPT], MASK)
        )

    def available(self) -> dict[str, object]:
        row, cell = self.table.current, self.table.cell
        return dict.fromkeys(("switch", "edit", "delete"), cell) | {
            "copy": row and row.first.kind in (SKILL, SUBAGENT, COMMAND),
            "approve": cell and cell.identity in self._arrivals,
        }

    @on_selected
    async def action_switch(self, cell: Cell) -> None:
        """Switch an extension. A change that has anything to warn of is shown first."""
        found, enabled = self.store.extensions, bool(cell.off)
        plan = await asyncio.to_thread(
            lambda: switching.set_enabled(found, *found.find_cell(cell), enabled)
        )
        what = f"{cell.name} {'on' if enabled else 'off'} in {cell.agent}"
        if plan.notes:
            await confirm_change(self, plan, f"Switch {what}?", "Switch")
        else:
            await self.write(plan.apply, told=f"Switched {what}. /undo takes it back.")

    @on_selected
    async def action_delete(self, cell: Cell) -> None:
        found = self.store.extensions
        plan = await asyncio.to_thread(lambda: switching.remove(found, *found.find_cell(cell)))
        if await confirm_change(self, plan, f"Remove {cell.name}?", "Remove"):
            self.notify(f"Removed {cell.name}. /undo brings it back.")

    @in_worker
    async def action_approve(self) -> None:
        if (cell := self.table.cell) and (arrival := self._arrivals.get(cell.identity)):
            await self.write(self.store.extensions.arrivals.keep, arrival)

    @in_worker
    async def action_copy(self) -> None:
        if not (row := self.table.current):
            return
        found, cell, plans = self.store.extensions, self.table.cell or row.first, list[Change]()
        others = tuple(a for a in (*self.table.agents, *with_instructions()) if not row.of(a))
        fields = [FormField("agent", "To", "choice", "", tuple(dict.fromkeys(others)))]
        values = {"agent": self.table.agent if self.table.agent in others else others[0]}

        def plan(values: Values) -> None:
            plans.append(copying.copy(found, *found.find_cell(cell), values["agent"]))

        if self.table.cell:
            title = f"Copy {cell.name} from {cell.agent}"
            await FormDialog(title, fields, values, plan).answer(self)
        else:  # The cursor is on the agent that lacks it.
            await asyncio.to_thread(plan, values)
        if plans and await confirm_change(self, plans[0], f"C{plans[0].title[1:]}?", "Copy"):
            self.notify(f"Copied {cell.name}. /undo takes it back.")

    @on_selected
    async def action_edit(self, cell: Cell) -> None:
        """Edit a hook's command in a form, a listed file in Memory, and any other in $EDITOR."""
        found = self.store.extensions
        _, one = await asyncio.to_thread(found.find_cell, cell)
        if one.hook and one.agent == OWN_SOURCE:
            self.post_message(RunCommand(f"/hooks {one.name}"))
        elif one.hook:
            shown = {"command": cell.command}

            def save(values: Values) -> None:
                switching.set_command(found, one, values["command"]).apply()

            fields = [
                FormField("command", "Command", "long", f"Leave {MASK} where a secret is to stay.")
            ]
            await FormDialog(f"Edit {cell.name}", fields, shown, save).answer(self)
        elif any(
            file.path == str(one.file)
            for file in await asyncio.to_thread(self.store.instructions.files)
        ):
            self.post_message(RunCommand(f"/memory {one.file}"))
        else:
            old = await asyncio.to_thread(TextFile(self.store.folder_for(one.file), one.file).read)
            new = while_suspended(self.app, lambda: edit_externally(old, one.path.name))
            await asyncio.to_thread(switching.set_text(found, one, old, new).apply)
        self.request_reload()
