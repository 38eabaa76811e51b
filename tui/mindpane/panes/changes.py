"""Show a change to other agents' files, and apply it if the user agrees."""

import asyncio

from mindpane.panes.base import Pane
from mindpane.presentation.formatting import short_path
from mindpane.widgets.dialogs import confirm
from mindpane.widgets.document import diff_blocks, text_blocks
from mindpane_store.files.change import Change


async def confirm_change(pane: Pane, plan: Change, question: str, yes: str, told: str = "") -> bool:
    if not (diffs := await asyncio.to_thread(plan.diffs)):
        pane.notify("The files already have this change.")
        return False
    body = [block for note in plan.notes for block in text_blocks(f"Note: {note}", "warning")]
    for path, diff in diffs.items():
        body += [*text_blocks(short_path(path)), *diff_blocks(diff)]
    if is_agreed := await confirm(pane, question, body, yes):
        await pane.write(plan.apply, told=told)
    return is_agreed
