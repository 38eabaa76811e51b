"""Tell what the user typed from what Codex put beside it."""

import re

from mindpane_store.agents.formats.injected import tagged, without_blocks

_INJECTED = (
    *("environment_context", "user_instructions", "turn_context", "skill", "turn_aborted"),
    *("subagent_notification", "hook_prompt", "user_action", "goal_context"),
    *("codex_internal_context", "recommended_plugins"),
)
_INJECTED_STARTS = (
    *("<environment_context>", "<user_instructions>", "<permissions", "<turn_context>"),
    *("# AGENTS.md instructions", "<external_", "Warning: apply_patch was requested via"),
    "Warning: The maximum number of unified exec processes",
    "Warning: Your account was flagged",
)
_IMAGE_LABEL = re.compile(r"</?image(?: name=[^<>]*)?>")
_FROM_AN_EDITOR = "# Context from my IDE setup", "# Files mentioned by the user"
_REQUEST = re.compile(r"(?m)^## My request(?: for Codex)?:")
SUMMARY = "Another language model started to solve this problem"


def typed(text: str, kind: str) -> str:
    """Return the words that the user typed in one block. Newer logs give each block's `kind`."""
    text = without_blocks(text, _INJECTED)
    start = text.lstrip()
    if start.startswith("<user_shell_command>"):
        return f"!{tagged(text, 'command')}"
    is_anothers = kind.partition(".")[0] not in ("user", "unknown", "", "compaction")
    if is_anothers or start.startswith(_INJECTED_STARTS) or _IMAGE_LABEL.fullmatch(start):
        return ""
    return _REQUEST.split(text, 1)[-1].strip() if start.startswith(_FROM_AN_EDITOR) else text
