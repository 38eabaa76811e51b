"""What Hermes loads, by its manual."""

from mindpane_store.model.loading.rules import MEMORY, FileRule, Rules, skills

RULES = Rules(
    ("AGENTS.md", "$/SOUL.md"),
    (
        FileRule("$/SOUL.md", limit=20_000),
        FileRule("$/memories/MEMORY.md", MEMORY),
        FileRule("$/memories/USER.md", MEMORY),
        FileRule(".hermes.md|HERMES.md|AGENTS.md|CLAUDE.md|.cursorrules", limit=20_000),
        *skills("$/skills/**"),
    ),
    alternatives=("AGENTS", "CLAUDE", "HERMES", ".hermes"),
)
