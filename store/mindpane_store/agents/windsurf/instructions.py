"""What Windsurf loads, by its manual. Its own memories are not kept as text."""

from typing import Any

from mindpane_store.model.loading.rules import RULE, Place, Rules, commands, for_paths, skills


def _when(fields: dict[str, Any]) -> str:
    return {
        "glob": for_paths("globs")(fields),
        "manual": "when you mention it",
        "model_decision": "when the agent asks for it",
    }.get(str(fields.get("trigger")), "")


RULES = Rules(
    "Windsurf",
    "windsurf",
    "~/.codeium/windsurf",
    "",
    ("AGENTS.md", "$/memories/global_rules.md"),
    (
        Place("$/memories/global_rules.md", limit=6000),
        Place(".windsurf/rules/**/*.md", RULE, _when, limit=12_000),
        Place(".windsurfrules"),
        Place("AGENTS.md", is_nested=True),
        *skills("$/skills", ".windsurf/skills"),
        *commands("$/global_workflows/*.md", ".windsurf/workflows/*.md"),
    ),
)
