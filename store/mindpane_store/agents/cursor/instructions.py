"""What Cursor loads, by its manual. It keeps the user's own rules in its account, not in a file."""

from typing import Any

from mindpane_store.model.loading.rules import RULE, FileRule, Rules, commands, for_paths, skills


def _when(fields: dict[str, Any]) -> str:
    if str(fields.get("alwaysapply")).lower() == "true":
        return ""
    asked = "when the agent asks for it" if fields.get("description") else "when you mention it"
    return for_paths("globs")(fields) or asked


RULES = Rules(
    ("AGENTS.md", ""),
    (
        FileRule(".cursor/rules/**/*.mdc", RULE, _when),
        FileRule(".cursorrules"),
        FileRule("AGENTS.md", is_nested=True),
        FileRule("CLAUDE.md"),
        *skills("$/skills", "~/.agents/skills", "~/.claude/skills", "~/.codex/skills"),
        *skills(".cursor/skills", ".claude/skills", ".codex/skills", ".agents/skills"),
        *commands("$/commands/*.md", ".cursor/commands/*.md"),
    ),
)
