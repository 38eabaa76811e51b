"""Resume a session in its own agent, or go to it if it runs already."""

import asyncio

from mindpane.panes.base import Pane
from mindpane.panes.hand_over import run_outside
from mindpane.panes.moving import follow_project
from mindpane.presentation.sanitize import one_line
from mindpane_store.activity.running.terminal import Terminal
from mindpane_store.model.sessions.summary import SessionSummary


async def resume(pane: Pane, row: SessionSummary) -> None:
    store = pane.store
    runs = await asyncio.to_thread(store.running.sessions)  # The row may be a second old.
    if not (run := next((run for run in runs if run.session.id == row.id), None)):
        if moved := await follow_project(pane, row.id):
            run_outside(pane, await asyncio.to_thread(store.sources.resume_command, moved))
        return
    terminal = await asyncio.to_thread(Terminal.of, run.status)
    if command := await asyncio.to_thread(terminal.attach_command):
        run_outside(pane, command)
    elif not await asyncio.to_thread(terminal.select):
        pane.notify(f"“{one_line(row.title, 30)}” is running already, as {terminal}.")
