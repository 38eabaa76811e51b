"""The Inbox: facts under review, and other agents' changes."""

from mindpane.panes.base import on_selected
from mindpane.panes.memory.sourced_list import SourcedList
from mindpane.presentation.formatting import age, duration, short_path
from mindpane.runtime.keys import action
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.fields import FormField
from mindpane.widgets.form import FormDialog
from mindpane.widgets.rows import ListRow
from mindpane_store.files.kinds import Kind
from mindpane_store.state.memory.inbox import Proposal


class InboxView(SourcedList[Proposal]):
    TITLE = "Inbox"
    EMPTY = (
        "Nothing is waiting. Other agents' changes to your standing instructions wait here for "
        "your word. With the setting memory.review on, so do new facts and their other writes."
    )
    WATCHES = frozenset({Kind.STATE})
    BINDINGS = [
        action("approve", "Accept"),
        action("edit"),
        action("delete", "Reject"),
        action("open", "Source"),
    ]
    WHY_NOT = {
        **dict.fromkeys(("approve", "edit", "delete"), "The inbox is empty."),
        "open": "Only a fact has a message to go to.",
    }

    def read_items(self) -> list[Proposal]:
        proposals = self.store.inbox.list()
        self.read_titles(item.fact for item in proposals if item.fact)
        return proposals

    def key(self, item: Proposal) -> str:
        return item.id

    def row(self, item: Proposal) -> ListRow:
        return ListRow(item.editable or f"Remove: {item.replaces}", item.destination)

    def details(self, item: Proposal) -> tuple[str, list[Block]]:
        change = [*_marked("-", item.replaces, "error"), *_marked("+", item.editable, "success")]
        if item.fact:
            return item.destination, change + self.source_blocks(item.fact)
        project = f" for {short_path(item.project)}" if item.project else ""
        ttl = f", to keep for {duration(item.ttl)}" if item.ttl else ""
        when = f" ({age(item.created_at)})" if item.created_at else ""
        origin = text_blocks(f"Proposed by {item.author}{project}{ttl}{when}", "muted")
        return item.destination, origin + change

    def available(self) -> dict[str, object]:
        item = self.rows.current
        return {"approve": item, "edit": item, "delete": item, "open": item and item.fact}

    @on_selected
    async def action_open(self, item: Proposal) -> None:
        if item.fact:
            await self.go_to_source(item.fact)

    @on_selected
    async def action_approve(self, item: Proposal) -> None:
        told = f"Accepted into {item.destination}."
        await self.write(self.store.inbox.accept, item.id, told=told)

    @on_selected
    async def action_edit(self, item: Proposal) -> None:
        dialog = FormDialog(
            f"Edit and accept into {item.destination}",
            [FormField("text", "Text", "long")],
            {"text": item.editable},
            lambda values: self.store.inbox.accept(item.id, values["text"]),
        )
        if await dialog.answer(self):
            self.notify(f"Accepted into {item.destination}.")
            self.request_reload()

    @on_selected
    async def action_delete(self, item: Proposal) -> None:
        await self.write(self.store.inbox.reject, item.id, told="Rejected.")


def _marked(sign: str, text: str, style: str) -> list[Block]:
    lines = "\n".join(f"{sign} {line}" for line in text.split("\n"))
    return text_blocks(lines, style) if text else []
