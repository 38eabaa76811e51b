"""Start another agent on a session's brief. Chat and Sessions both offer it."""

import asyncio
from pathlib import Path

from mindpane.panes.base import Pane
from mindpane.panes.moving import follow_project
from mindpane.presentation.formatting import short_path
from mindpane.runtime.external_editor import while_suspended
from mindpane.widgets.dialogs import Choice, choose
from mindpane.widgets.document import text_blocks
from mindpane_store.activity.handoff import handoff
from mindpane_store.activity.sources.resume import Command
from mindpane_store.activity.sources.starting import start_command, startable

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
