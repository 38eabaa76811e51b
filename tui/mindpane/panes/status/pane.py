"""Folders, model, servers, background work and health, at a glance."""

from mindpane.panes.reader import ReaderPane
from mindpane.presentation.status_report import facts, health
from mindpane.widgets.document import Block, LabelledBlock
from mindpane_store.files.kinds import Kind


class StatusPane(ReaderPane):
    WATCHES = frozenset({Kind.SETTINGS, Kind.MCP, Kind.PROACTIVE, Kind.SCHEDULE})

    def read_page(self) -> tuple[str, list[Block]]:
        services = self.services
        found = facts(self.store, services.model(), services.hub.counts())
        blocks: list[Block] = [LabelledBlock(label, text, 14) for label, text in found.items()]
        if not self.page.blocks:
            # Checking every file can take seconds, and the rest need not wait for it.
            self.app.call_from_thread(
                self.page.show, [*blocks, LabelledBlock("Health", "checking…", 14)]
            )
        return "Status", [*blocks, LabelledBlock("Health", health(self.store), 14)]
