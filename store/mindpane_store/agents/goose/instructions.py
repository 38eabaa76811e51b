"""What Goose loads, by its manual."""

from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, FileRule, Rules, skills

RULES = Rules(
    ("AGENTS.md", "$/.goosehints"),
    (
        FileRule("$/AGENTS.md"),
        FileRule("$/.goosehints"),
        FileRule("AGENTS.md", is_nested=True),
        FileRule(".goosehints", is_nested=True),
        FileRule("$/memory/*.txt", MEMORY),
        FileRule(".goose/memory/*.txt", MEMORY, WHEN_RECALLED),
        *skills("$/skills", "~/.agents/skills", ".goose/skills", ".agents/skills"),
    ),
)
