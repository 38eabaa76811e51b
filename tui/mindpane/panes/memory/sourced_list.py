"""What's new and the Inbox both list facts, each with the message that it came from."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.containers import Vertical

from mindpane.panes.list_detail import ListDetailPane
from mindpane.presentation.history import session_titles
from mindpane.presentation.sanitize import one_line
from mindpane.runtime.messages import OpenSession
from mindpane.runtime.services import Services
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.text import Label
from mindpane_store.state.memory.fact import Fact

Item = TypeVar("Item")


class SourcedList(ListDetailPane[Item]):
    DEFAULT_CSS = """
    SourcedList > Vertical { height: 3fr; }
    SourcedList > Document { height: 2fr; min-height: 7; }
    """

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.caption = Label(classes="caption")
        self._box = Vertical(
            self.rows.remove_class("box", update=False), self.caption, classes="box"
        )
        self._titles: dict[str, str] = {}
        self._box.border_title = self.TITLE

    def compose(self) -> ComposeResult:
        yield from (self._box, self.detail)

    def show_items(self, items: Sequence[Item]) -> None:
        super().show_items(items)
        self._box.border_subtitle = f"{len(items):,}" if items else ""

    async def go_to_source(self, fact: Fact) -> None:
        session = await asyncio.to_thread(self.store.sessions.get, fact.session)
        # Messages may have been deleted since, so the quotation counts for more than the number.
        quoting = [
            position
            for position, message in enumerate(session.messages)
            if message.role == "user" and fact.quote in " ".join(message.content.split())
        ]
        nearest = min(quoting, key=lambda at: abs(at - fact.message), default=fact.message)
        self.post_message(OpenSession(session.id, nearest))

    def read_titles(self, facts: Iterable[Fact]) -> None:
        """Read the titles of the facts' sessions. It runs in a thread."""
        self._titles = session_titles(self.store, {fact.session for fact in facts})

    def source_blocks(self, fact: Fact) -> list[Block]:
        when = f", {fact.said_at:%Y-%m-%d %H:%M}" if fact.said_at else ""
        by = f"formed by {fact.model}" if fact.model else "extracted with no model"
        quote = text_blocks(f"You said: “{fact.quote}”", "accent") if fact.quote else []
        title = self._titles.get(fact.session)
        session = f"“{one_line(title, 60)}”" if title else "a session that is gone"
        where = f"Message {fact.message + 1} of {session}{when}; {by}"
        return [*quote, *text_blocks(where, "muted")]
