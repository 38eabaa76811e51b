"""What Cline loads, by its manual."""

from mindpane_store.model.loading.rules import (
    MEMORY,
    RULE,
    WHEN_RECALLED,
    FileRule,
    Rules,
    commands,
    for_paths,
    skills,
)

RULES = Rules(
    ("AGENTS.md", "~/Documents/Cline/Rules/remembered.md"),
    (
        FileRule("~/Documents/Cline/Rules/*.md", RULE, for_paths("paths")),
        FileRule("$/rules/*.md", RULE, for_paths("paths")),
        FileRule(".clinerules"),
        FileRule(".clinerules/*.md", RULE, for_paths("paths")),
        FileRule(".clinerules/*.txt", RULE),
        FileRule(".cursorrules"),
        FileRule(".windsurfrules"),
        FileRule("AGENTS.md"),
        FileRule("memory-bank/*.md", MEMORY, WHEN_RECALLED),
        *skills("$/skills", ".cline/skills", ".clinerules/skills", ".claude/skills"),
        *commands("~/Documents/Cline/Workflows/*.md", ".clinerules/workflows/*.md"),
    ),
)
