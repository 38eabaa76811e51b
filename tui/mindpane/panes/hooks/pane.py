"""Every agent's hooks. Our assistant's have figures, from `hook-states.json`, and a form."""

import asyncio
from collections.abc import Sequence
from typing import Any

from mindpane.panes.base import on_selected
from mindpane.panes.skills.pane import SkillsPane
from mindpane.presentation.formatting import age, counted
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.document import Block, LabelledBlock, TextBlock
from mindpane.widgets.fields import fields_of
from mindpane.widgets.form import FormDialog, Values
from mindpane_agent.tools.hooks import (
    Hook,
    awaiting_approval,
    configured_hooks,
    hook_figures,
    save_hook,
)
from mindpane_store.model.extensions.extension import HOOK
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.collections.entry import HookState
from mindpane_store.state.config.commands import UserCommand
from mindpane_store.steering.extensions.table import Cell, Row


class HooksPane(SkillsPane):
    BINDINGS = [action("approve", waits=False), action("new")]
    KINDS = (HOOK,)
    TITLE = "Hooks"
    EMPTY = (
        "No hooks yet. Tab here and press n to add one for our assistant: a command that runs "
        "before or after a tool call, with the call as JSON on stdin. One that runs before blocks "
        "the call by failing."
    )

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._waiting: Sequence[UserCommand] = ()
        self._own: dict[str, tuple[Hook, HookState]] = {}

    def read(self) -> None:
        super().read()
        store = self.store
        with store.warn_on_failure():  # A fault in ours must not hide the other agents' hooks.
            self._waiting = awaiting_approval(store)
            self._own = {h.id: (h, hook_figures(store, h)) for h in configured_hooks(store)}

    async def enter(self, argument: str) -> None:
        await super().enter("" if argument == "approve" else argument)
        if argument == "approve":
            self.action_approve()

    def available(self) -> dict[str, object]:
        available = super().available()
        return available | {"approve": self._waiting or available["approve"]}

    @in_worker
    async def action_approve(self) -> None:
        """Ask to approve each new command. It is shown unmasked, as a mask could hide what runs."""
        if not self._waiting:
            super().action_approve()
        for wanted in self._waiting:
            why = f"settings.json has it run as you, {wanted.occasion}. It is new on this machine."
            body = [TextBlock(why), TextBlock(""), TextBlock(wanted.command, "warning")]
            if await confirm(self, f"Run {wanted.name}?", body, "Approve"):
                await asyncio.to_thread(self.store.settings.approvals.grant, wanted)
        self.post_message(FilesChanged())

    def _own_hook(self, cell: Cell) -> tuple[Hook, HookState] | None:
        return self._own.get(cell.name) if cell.agent == OWN_SOURCE else None

    def details(self, row: Row, cell: Cell) -> list[Block]:
        if not (own := self._own_hook(cell)):
            return super().details(row, cell)
        hook, figures = own
        runs = f"{counted(figures.total_runs, 'run')}, {figures.blocked_count:,} blocked"
        facts = {
            "Command": cell.command,
            "When": cell.event if figures.enabled else "switched off",
            "Runs": "needs approval" if hook.as_command in self._waiting else runs,
            "Errors": f"{figures.error_count:,}",
            "Time-out": f"{hook.timeout:g} s",
            "Average": f"{figures.avg_execution_ms:g} ms",
            "Last run": age(figures.last_executed) if figures.last_executed else "never",
            "Last error": figures.last_error or "none",
        }
        return [LabelledBlock(label, text, 12) for label, text in facts.items()]

    @in_worker
    async def action_new(self) -> None:
        await self._edit("", {"when": "before", "tool": "*", "timeout": 10})

    @on_selected
    async def action_edit(self, cell: Cell) -> None:
        if own := self._own_hook(cell):
            await self._edit(cell.name, own[0].model_dump())
        else:
            super().action_edit()

    async def _edit(self, hook_id: str, values: dict[str, Any]) -> None:
        def save(typed: Values) -> None:
            save_hook(self.store, hook_id, typed)

        await FormDialog("Hook", fields_of(Hook, *Hook.model_fields), values, save).answer(self)
        self.request_reload()

    @on_selected
    async def action_delete(self, cell: Cell) -> None:
        if not self._own_hook(cell):
            super().action_delete()
        elif await confirm(self, f"Remove {cell.name}?", cell.command, "Remove"):
            told = f"Removed {cell.name}. /undo brings it back."
            await self.write(save_hook, self.store, cell.name, None, told=told)
