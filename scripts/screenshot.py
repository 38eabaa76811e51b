"""Write the README's pictures: the real app, on the demo's data."""

from __future__ import annotations

import asyncio
import html
import os
import re
from pathlib import Path

from textual.pilot import Pilot

from mindpane.app import MindpaneApp
from mindpane.demo.folder import demo_store
from mindpane.runtime.messages import RunCommand

DOCS = Path(__file__).parents[1] / "docs"
SIZE = 120, 36
# Each picture's name, the command that leads to it, the keys after that, and what it must show.
PICTURES = [
    ("start", "/sources add", (), ("21 sessions", "% of its", "MCP 1/1")),
    ("memory", "/memory CLAUDE.md", ("tab", "tab"), ("nobody does that", "Other projects")),
    ("rules", "/rules", ("space",), ("M puts it in a file",)),
    ("context", "/context claude", ("escape",), ("the rest", "unused for 30 days")),
]


async def wait_for(pilot: Pilot[None], texts: tuple[str, ...]) -> None:
    def screen() -> str:
        return html.unescape(pilot.app.export_screenshot()).replace("\xa0", " ")

    async with asyncio.timeout(60):
        while not all(text in screen() for text in texts):
            await pilot.pause(0.3)


async def main() -> None:
    with demo_store() as store:
        app = MindpaneApp(store, None, "/start")
        async with app.run_test(size=SIZE) as pilot:
            await wait_for(pilot, ("Add them all",))
            for name, command, keys, texts in PICTURES:
                app.post_message(RunCommand(command))
                await wait_for(pilot, texts)
                await pilot.press(*keys)
                app.notices.clear_passing()
                await pilot.pause(2)
                # Without its web fonts, the picture fetches nothing.
                picture = re.sub(r"(?s)\s*@font-face \{.*?\}", "", app.export_screenshot())
                (DOCS / f"{name}.svg").write_text(picture, encoding="utf-8")
                app.notices.action_dismiss()  # The first picture alone is about the wait.


if __name__ == "__main__":
    os.environ.clear()  # No model, colour setting or agent of this machine gets into a picture.
    asyncio.run(main())
