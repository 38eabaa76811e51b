"""What GitHub Copilot loads, by its manual."""

from typing import Any

from mindpane_store.model.loading.rules import RULE, FileRule, Rules, commands, for_paths, skills


def _when(fields: dict[str, Any]) -> str:
    return for_paths("applyto")(fields) if "applyto" in fields else "when you attach it"


RULES = Rules(
    (".github/copilot-instructions.md", "$/copilot-instructions.md"),
    (
        FileRule("$/copilot-instructions.md"),
        FileRule("$/instructions/**/*.instructions.md", RULE, _when),
        FileRule(".github/copilot-instructions.md"),
        FileRule("AGENTS.md", is_nested=True),
        FileRule("CLAUDE.md"),
        FileRule("GEMINI.md"),
        FileRule(".github/instructions/**/*.instructions.md", RULE, _when),
        *skills("$/skills", "~/.agents/skills"),
        *skills(".github/skills", ".claude/skills", ".agents/skills"),
        *commands(".github/prompts/*.prompt.md"),
    ),
)
