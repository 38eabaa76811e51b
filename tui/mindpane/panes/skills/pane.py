"""Skills, and their switches."""

from mindpane.panes.list_detail import ListDetailPane
from mindpane.presentation.formatting import short_path
from mindpane.runtime.keys import action
from mindpane.runtime.workers import in_worker
from mindpane.widgets.document import Block, markdown_blocks, text_blocks
from mindpane.widgets.rows import ListRow
from mindpane_agent.tools.skills import Skill, all_skills, switch_skill
from mindpane_store.files.kinds import Kind


class SkillsPane(ListDetailPane[Skill]):
    ABOUT = (
        "A skill is a folder with a SKILL.md, under skills/ in the data folder. The assistant "
        "is told each one's description, and reads the rest when a task calls for it.\n\n"
        "Other agents' skills are in Memory, beside their instructions."
    )
    WATCHES = frozenset({Kind.SKILLS, Kind.STATE})
    BINDINGS = [action("switch")]
    TITLE = "Skills"
    EMPTY = (
        "No skills yet. A skill is skills/NAME/SKILL.md in the data folder: a name and a "
        "description in front matter, then instructions. The model is told each description, "
        "and loads the instructions when it needs them."
    )

    def read_items(self) -> list[Skill]:
        return all_skills(self.store)

    def row(self, item: Skill) -> ListRow:
        return ListRow(
            f"{'●' if item.enabled else '○'} {item.name}",
            "broken" if item.problem else "on" if item.enabled else "off",
        )

    def key(self, item: Skill) -> str:
        return item.id

    def details(self, item: Skill) -> tuple[str, list[Block]]:
        about = text_blocks(item.problem or item.description, "error" if item.problem else "bold")
        place = text_blocks(f"{short_path(item.path)}\n", "muted")
        return "", about + place + markdown_blocks(item.instructions)

    @in_worker
    async def action_switch(self) -> None:
        if skill := self.rows.current:
            await self.write(switch_skill, self.store, skill, not skill.enabled)
