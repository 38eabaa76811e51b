"""What Cline loads, by its manual."""

from mindpane_store.model.loading.rules import (
    MEMORY,
    RULE,
    WHEN_RECALLED,
    Place,
    Rules,
    commands,
    for_paths,
    skills,
)

RULES = Rules(
    "Cline",
    "cline",
    "~/.cline",
    "CLINE_DIR",
    ("AGENTS.md", "~/Documents/Cline/Rules/remembered.md"),
    (
        Place("~/Documents/Cline/Rules/*.md", RULE, for_paths("paths")),
        Place("$/rules/*.md", RULE, for_paths("paths")),
        Place(".clinerules"),
        Place(".clinerules/*.md", RULE, for_paths("paths")),
        Place(".clinerules/*.txt", RULE),
        Place(".cursorrules"),
        Place(".windsurfrules"),
        Place("AGENTS.md"),
        Place("memory-bank/*.md", MEMORY, WHEN_RECALLED),
        *skills("$/skills", ".cline/skills", ".clinerules/skills", ".claude/skills"),
        *commands("~/Documents/Cline/Workflows/*.md", ".clinerules/workflows/*.md"),
    ),
)
