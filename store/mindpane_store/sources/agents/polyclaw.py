"""A Polyclaw folder other than the data folder. Its sessions have mindpane's own forms."""

from __future__ import annotations

from collections.abc import Iterator

from mindpane_store.sessions.places import ENDINGS
from mindpane_store.sessions.reading import own_messages
from mindpane_store.sessions.shelf import Lister, Shelf, with_endings
from mindpane_store.sources.agents import Agent


def shelves(root: str, names_in: Lister, kind: str = "polyclaw") -> Iterator[Shelf]:
    names_in(root)  # So that the folder is watched, and reported if it cannot be read.
    sessions = root if root.endswith("/sessions") else f"{root}/sessions"
    for folder, archived in ((sessions, False), (f"{sessions}/archive", True)):
        yield Shelf(kind, folder, with_endings(names_in(folder), ENDINGS), own_messages, archived)


AGENT = Agent(
    "Polyclaw", lambda: "~/.polyclaw", "sessions", shelves, own_messages, deletes_after_days=7
)
