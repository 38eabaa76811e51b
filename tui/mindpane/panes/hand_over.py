"""Go on with a session in an agent: resume it in its own, or start another on its brief."""

import asyncio
from pathlib import Path

from mindpane.panes.base import Pane
from mindpane.panes.moving import follow_project
from mindpane.presentation.formatting import short_path
from mindpane.presentation.sanitize import one_line
from mindpane.runtime.external_editor import while_suspended
from mindpane.widgets.dialogs import Choice, choose
from mindpane.widgets.document import text_blocks
from mindpane_store.activity.handoff import handoff
from mindpane_store.activity.running.terminal import Terminal
from mindpane_store.activity.sources.resume import Command
from mindpane_store.activity.sources.starting import start_command, startable
from mindpane_store.model.sessions.summary import SessionSummary

_BUTTONS_THAT_FIT = 3


async def hand_over(pane: Pane, session_id: str) -> None:
    """Show a session's brief, then start the agent that the user chooses on it."""

    def prepare() -> tuple[str, Path, list[str]]:
        session = pane.store.sessions.get(session_id)
        folder = Path(session.project or pane.store.project_dir)
        commits = pane.store.authorship.commits(session_id)
        return handoff(session, commits=commits), folder, startable()

    await follow_project(pane, session_id)  # If the user declines, the brief can still be copied.
    brief, folder, kinds = await asyncio.to_thread(prepare)
    agents = dict(zip("1234567890", kinds, strict=False))
    advice = f"It starts in {short_path(folder)}." if kinds else "No agent is on your PATH."
    if len(kinds) > _BUTTONS_THAT_FIT:
        advice += " Press " + ", ".join(f"{key} for {kind}" for key, kind in agents.items()) + "."
    body = [*text_blocks(f"{advice}\n", "warning"), *text_blocks(brief)]
    choices = (Choice(key, kind) for key, kind in agents.items())
    answer = await choose(pane, "Hand over to", body, Choice("alternative", "Copy"), *choices)
    if answer in agents:
        with start_command(agents[answer], brief, folder) as command:
            run_outside(pane, command)
    elif answer:
        pane.app.copy_to_clipboard(brief)
        pane.notify("Copied the brief.")


def run_outside(pane: Pane, command: "Command") -> None:
    if status := while_suspended(pane.app, command.run):
        name = Path(command.arguments[0]).name
        pane.notify(f"{name} exited with status {status}.", severity="warning")
    pane.request_reload()


async def resume(pane: Pane, row: SessionSummary) -> None:
    """Resume a session in its own agent, or go to it if it runs already."""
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
