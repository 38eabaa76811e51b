"""What Hermes loads, by its manual."""

from mindpane_store.model.loading.rules import MEMORY, Place, Rules, skills

RULES = Rules(
    "Hermes",
    "hermes",
    "~/.hermes",
    "HERMES_HOME",
    ("AGENTS.md", "$/SOUL.md"),
    (
        Place("$/SOUL.md", limit=20_000),
        Place("$/memories/MEMORY.md", MEMORY),
        Place("$/memories/USER.md", MEMORY),
        Place(".hermes.md|HERMES.md|AGENTS.md|CLAUDE.md|.cursorrules", limit=20_000),
        *skills("$/skills/**"),
    ),
)
