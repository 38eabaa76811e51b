"""What Goose loads, by its manual."""

from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, Place, Rules, skills

RULES = Rules(
    "Goose",
    "goose",
    "~/.config/goose",
    "$XDG_CONFIG_HOME/goose",
    ("AGENTS.md", "$/.goosehints"),
    (
        Place("$/AGENTS.md"),
        Place("$/.goosehints"),
        Place("AGENTS.md", is_nested=True),
        Place(".goosehints", is_nested=True),
        Place("$/memory/*.txt", MEMORY),
        Place(".goose/memory/*.txt", MEMORY, WHEN_RECALLED),
        *skills("$/skills", "~/.agents/skills", ".goose/skills", ".agents/skills"),
    ),
)
