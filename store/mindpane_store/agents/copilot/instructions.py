"""What GitHub Copilot loads, by its manual."""

from typing import Any

from mindpane_store.model.loading.rules import RULE, Place, Rules, commands, for_paths, skills


def _when(fields: dict[str, Any]) -> str:
    return for_paths("applyto")(fields) if "applyto" in fields else "when you attach it"


RULES = Rules(
    "Copilot",
    "copilot",
    "~/.copilot",
    "COPILOT_HOME",
    (".github/copilot-instructions.md", "$/copilot-instructions.md"),
    (
        Place("$/copilot-instructions.md"),
        Place("$/instructions/**/*.instructions.md", RULE, _when),
        Place(".github/copilot-instructions.md"),
        Place("AGENTS.md", is_nested=True),
        Place("CLAUDE.md"),
        Place("GEMINI.md"),
        Place(".github/instructions/**/*.instructions.md", RULE, _when),
        *skills("$/skills", "~/.agents/skills"),
        *skills(".github/skills", ".claude/skills", ".agents/skills"),
        *commands(".github/prompts/*.prompt.md"),
    ),
)
