"""Offer to move a session's project, if its folder is gone and we know where it went."""

import asyncio
import os
from functools import partial

from mindpane.panes.base import Pane
from mindpane.presentation.formatting import short_path
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.document import text_blocks
from mindpane.widgets.progress import with_progress
from mindpane_store.files.progress import Progress
from mindpane_store.model.sessions.summary import SessionSummary


async def follow_project(pane: Pane, session_id: str) -> SessionSummary | None:
    """Return the session as it is after any move, or None if the user declined one."""
    store = pane.store

    def listed() -> SessionSummary | None:
        return store.catalog.ask(lambda listing: listing.find(session_id))

    def successor(row: SessionSummary) -> tuple[str, str] | None:
        if not row.project or os.path.isdir(row.project):
            return None
        from mindpane_store.care.projects.successors import FirstCommits

        known = (project.path for project in store.instructions.projects(waits=False))
        return FirstCommits(store).successor(row, [store.instructions.project, *known])

    row = await asyncio.to_thread(listed)
    if not row or not (folders := await asyncio.to_thread(successor, row)):
        return row
    return await asyncio.to_thread(listed) if await _offer(pane, folders) else None


async def _offer(pane: Pane, folders: tuple[str, str]) -> bool:
    from mindpane.presentation.projects import move_preview
    from mindpane_store.care.projects.moving import plan_move

    store = pane.store
    old, new = map(short_path, folders)
    plan = partial(plan_move, store, store.sources, store.catalog, folders)
    planned = await with_progress(pane, f"Looking for all that names {old}", plan)
    preview = await asyncio.to_thread(move_preview, planned)
    why = f"{old} is gone, and {new} has the same first commit.\n"
    body = [*text_blocks(why, "warning"), *text_blocks(preview)]

    def move(progress: Progress) -> None:
        if steps := planned.change.steps:
            steps.progress = progress
        planned.change.apply()

    if is_agreed := await confirm(pane, "Move the project's history there?", body, "Move"):
        await with_progress(pane, f"Moving the history to {new}", move)
        pane.notify(f"Moved it to {new}. /undo takes it back.")
        pane.request_reload()
    return is_agreed
