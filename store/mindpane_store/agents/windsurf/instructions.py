"""What Windsurf loads, by its manual. Its own memories are not kept as text."""

from typing import Any

from mindpane_store.model.loading.rules import RULE, FileRule, Rules, commands, for_paths, skills


def _when(fields: dict[str, Any]) -> str:
    return {
        "glob": for_paths("globs")(fields),
        "manual": "when you mention it",
        "model_decision": "when the agent asks for it",
    }.get(str(fields.get("trigger")), "")


RULES = Rules(
    ("AGENTS.md", "$/memories/global_rules.md"),
    (
        FileRule("$/memories/global_rules.md", limit=6000),
        FileRule(".windsurf/rules/**/*.md", RULE, _when, limit=12_000),
        FileRule(".windsurfrules"),
        FileRule("AGENTS.md", is_nested=True),
        *skills("$/skills", ".windsurf/skills"),
        *commands("$/global_workflows/*.md", ".windsurf/workflows/*.md"),
    ),
)
