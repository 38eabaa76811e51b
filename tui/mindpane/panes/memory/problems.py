"""What `memory check` finds in this project's files and the user's."""

from collections.abc import Sequence

from mindpane.panes.base import on_selected
from mindpane.panes.changes import confirm_change
from mindpane.panes.memory.sourced_list import SourcedList
from mindpane.presentation.instructions import brief_place
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import line
from mindpane_store.files.kinds import WITH_INSTRUCTIONS
from mindpane_store.steering.lint.problem import Problem


class ProblemsView(SourcedList[Problem]):
    TITLE = "Problems"
    EMPTY = (
        "Nothing is wrong. Broken imports, paths that are gone, text past an agent's cut-off, "
        "repeats, rules that disagree, stale notes and secrets would be listed here."
    )
    WATCHES = WITH_INSTRUCTIONS
    BINDINGS = [
        action("open", "Go to the line"),
        action("fix", waits=False),
        action("dismiss", "Dismiss"),
    ]
    WHY_NOT = {"fix": "This one has no edit to offer. Enter goes to its line."}

    def read_items(self) -> Sequence[Problem]:
        return self.store.linter.check()

    def _place(self, item: Problem) -> str:
        name = brief_place(item.path, self.store.instructions.project)
        return f"{name.rpartition('/…/')[2]}:{item.line}"

    def _problem(self, item: Problem) -> str:
        return item.problem.replace(f"{self.store.instructions.project}/", "")

    def row(self, item: Problem) -> ListRow:
        return ListRow(line(self._place(item), "bold") + " " + line(self._problem(item)))

    def details(self, item: Problem) -> tuple[str, list[Block]]:
        return self._place(item), text_blocks(f"{self._problem(item)}.\n\n{item.fix}")

    def action_open(self) -> None:
        if item := self.rows.current:
            self.post_message(RunCommand(f"/memory {item.path}:{item.line}"))

    def available(self) -> dict[str, object]:
        item = self.rows.current
        return {"open": item, "dismiss": item, "fix": item and item.remedy}

    @on_selected
    async def action_fix(self, item: Problem) -> None:
        change, told = self.store.linter.mend([item]), "Mended. /undo takes it back."
        await confirm_change(self, change, f"Mend {self._place(item)}?", "Mend", told)

    @on_selected
    async def action_dismiss(self, item: Problem) -> None:
        await self.write(self.store.linter.dismiss, item, told="Dismissed. /undo brings it back.")
