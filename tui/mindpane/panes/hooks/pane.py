"""Hooks, with the figures from `hook-states.json`."""

import asyncio
from collections.abc import Sequence
from typing import Any

from mindpane.panes.list_detail import ListDetailPane
from mindpane.presentation.formatting import age, counted
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.document import Block, LabelledBlock, TextBlock
from mindpane.widgets.fields import fields_of
from mindpane.widgets.form import FormDialog, Values
from mindpane.widgets.rows import ListRow
from mindpane_agent.tools.hooks import (
    Hook,
    awaiting_approval,
    configured_hooks,
    hook_figures,
    save_hook,
)
from mindpane_store.files.kinds import Kind
from mindpane_store.state.collections.states import HookState
from mindpane_store.state.config.commands import UserCommand
from mindpane_store.text.masking import MASK, redact

Listed = tuple[Hook, HookState, bool]  # A hook, its figures, and whether it is approved.


class HooksPane(ListDetailPane[Listed]):
    ABOUT = (
        "A hook is a command of yours that runs before or after the assistant calls a tool. "
        "It is given the call as JSON, and one that runs before can block it.\n\n"
        "Hooks are kept in the setting hooks, and apply to mindpane's own tools and MCP "
        "servers."
    )
    WATCHES = frozenset({Kind.SETTINGS, Kind.STATE})
    BINDINGS = [
        action("approve", waits=False),
        action("new"),
        action("edit"),
        action("switch"),
        action("delete", "Remove"),
    ]
    TITLE = "Hooks"
    EMPTY = (
        "No hooks yet. Tab here and press n to add one. A hook is a command that runs before or "
        "after a tool call, with the call as JSON on stdin. One that runs before blocks the call "
        "by failing."
    )

    _waiting: Sequence[UserCommand] = ()

    def read_items(self) -> list[Listed]:
        store, self._waiting = self.store, awaiting_approval(self.store)
        return [
            (hook, hook_figures(store, hook), hook.as_command not in self._waiting)
            for hook in configured_hooks(store)
        ]

    async def enter(self, argument: str) -> None:
        if argument == "approve":
            self.action_approve()

    def available(self) -> dict[str, object]:
        return {"approve": self._waiting}

    @in_worker
    async def action_approve(self) -> None:
        """Ask to approve each new command. It is shown unmasked, as a mask could hide what runs."""
        for wanted in self._waiting:
            why = f"settings.json has it run as you, {wanted.occasion}. It is new on this machine."
            body = [TextBlock(why), TextBlock(""), TextBlock(wanted.command, "warning")]
            if await confirm(self, f"Run {wanted.name}?", body, "Approve"):
                await asyncio.to_thread(self.store.settings.approvals.grant, wanted)
        self.post_message(FilesChanged())

    def row(self, item: Listed) -> ListRow:
        hook, figures, is_approved = item
        state = counted(figures.total_runs, "run") if is_approved else "needs approval"
        return ListRow(f"{'●' if figures.enabled else '○'} {hook.id}", state)

    def key(self, item: Listed) -> str:
        return item[0].id

    def details(self, item: Listed) -> tuple[str, list[Block]]:
        hook, figures, _ = item
        facts = {
            "Command": redact(hook.command, MASK),
            "When": f"{hook.when} {'any tool' if hook.tool == '*' else hook.tool}"
            if figures.enabled
            else "switched off",
            "Time-out": f"{hook.timeout:g} s",
            "Runs": f"{figures.total_runs:,}",
            "Blocked": f"{figures.blocked_count:,}",
            "Errors": f"{figures.error_count:,}",
            "Average": f"{figures.avg_execution_ms:g} ms",
            "Last run": age(figures.last_executed) if figures.last_executed else "never",
            "Last error": figures.last_error or "none",
        }
        return "", [LabelledBlock(label, text, 12) for label, text in facts.items()]

    @in_worker
    async def action_new(self) -> None:
        await self._edit("", {"when": "before", "tool": "*", "timeout": 10})

    @in_worker
    async def action_edit(self) -> None:
        if current := self.rows.current:
            await self._edit(current[0].id, current[0].model_dump())

    async def _edit(self, hook_id: str, values: dict[str, Any]) -> None:
        def save(typed: Values) -> None:
            save_hook(self.store, hook_id, typed)

        await FormDialog("Hook", fields_of(Hook, *Hook.model_fields), values, save).answer(self)
        self.request_reload()

    @in_worker
    async def action_switch(self) -> None:
        if current := self.rows.current:
            hook, figures, _ = current
            await self.write(self.store.hook_states.set, hook.id, {"enabled": not figures.enabled})

    @in_worker
    async def action_delete(self) -> None:
        if current := self.rows.current:
            told = f"Removed {current[0].id}. /undo brings it back."
            await self.write(save_hook, self.store, current[0].id, None, told=told)
