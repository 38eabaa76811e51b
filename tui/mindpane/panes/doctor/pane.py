"""What is wrong with the files, and one key to mend it."""

import asyncio

from textual.app import ComposeResult

from mindpane.panes.list_detail import ListDetailPane
from mindpane.presentation.formatting import counted, short_path
from mindpane.presentation.history import state_name
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged, RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import Block, TextBlock
from mindpane.widgets.progress import ProgressLine
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import Label, line
from mindpane_store import StoreError
from mindpane_store.care.doctor.finding import Finding, repair_all
from mindpane_store.files.kinds import FileEvent, Kind


class DoctorPane(ListDetailPane[Finding]):
    ABOUT = (
        "Doctor reads mindpane's own files and the sources that you have added, and lists "
        "what is damaged. It changes nothing until you choose a repair.\n\n"
        "For mistakes in your agents' instructions, see /memory problems."
    )
    # A full check reads every session, which is too much to repeat for each message.
    WATCHES = frozenset(Kind) - {Kind.SESSIONS}
    DEFAULT_CSS = "DoctorPane > Document { height: 8; }"
    TITLE, EMPTY = "Doctor", "Checking every file…"
    BINDINGS = [
        action("open", "Fix"),
        action("fix_all"),
        action("history"),
        action("test", "Check again"),
        action("stop"),
    ]
    WHY_NOT = {
        "open": "Select a finding that has an automatic repair.",
        "fix_all": "No finding has an automatic repair.",
        "history": "Select a finding about a line of a file.",
        "test": "A check is running already.",
        "stop": "No check is running.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.rows.row_height = 2
        self._formats, self._work = Label(classes="caption"), ProgressLine()

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.detail, self._work, self._formats)

    async def reload(self, changes: set[FileEvent]) -> None:
        self.rows.empty = self.EMPTY
        try:
            findings = await self._work.run("Checking", lambda told: self.store.health(told))
        except StoreError:
            self.rows.empty = "The check did not finish."
            self.rows.refresh()
            raise
        self.rows.empty = "✓ No problems found."
        self.show_items(findings)
        found = f" · {counted(len(findings), 'problem')}" if findings else ""
        self.rows.border_title = line(f"Doctor{found}")
        self._formats.show(await asyncio.to_thread(self._format_line))

    def _format_line(self) -> str:
        try:
            folders = self.store.migrations.status()
        except StoreError:
            return ""  # The findings already report this.
        return " · ".join(
            f"{name}: format {folder.format}"
            + (f", {counted(len(folder.applied), 'migration')} applied" if folder.applied else "")
            for name, folder in zip(("Data folder", "Project"), folders, strict=True)
        )

    def row(self, finding: Finding) -> ListRow:
        name = line(state_name(self.store, finding.path), "$text-warning")
        return ListRow(name, "can be fixed" if finding.repair else "needs you", finding.problem)

    def details(self, finding: Finding) -> tuple[str, list[Block]]:
        fix = finding.fix.replace("`mindpane doctor --fix` will", "Fix will")
        place = TextBlock(short_path(finding.path), "muted")
        return finding.path.name, [TextBlock(finding.problem), TextBlock(fix, "success"), place]

    def available(self) -> dict[str, object]:
        finding = self.rows.current
        return {
            "open": finding and finding.repair,
            "fix_all": any(other.repair for other in self.rows.items),
            "history": finding and finding.line,
            "test": not self._work.is_busy,
            "stop": self._work.is_busy,
        }

    def action_open(self) -> None:
        self._fix([self.rows.current] if self.rows.current else [])

    def action_fix_all(self) -> None:
        self._fix(list(self.rows.items))

    def action_history(self) -> None:
        if finding := self.rows.current:
            self.post_message(RunCommand(f"/history {finding.path}"))

    def action_test(self) -> None:
        self.request_reload()

    def action_stop(self) -> None:
        self._work.stop()

    @in_worker
    async def _fix(self, findings: list[Finding]) -> None:
        outcomes = await asyncio.to_thread(lambda: [how for _, how in repair_all(findings)])
        done = [outcome for outcome in outcomes if isinstance(outcome, str)]
        if len(done) > 1:
            self.notify(f"Fixed {len(done)} problems. The originals are in .internal/broken/.")
        elif done:
            self.notify(done[0])
        self.post_message(FilesChanged())
        if failure := next((o for o in outcomes if isinstance(o, StoreError)), None):
            raise failure
