"""What OpenClaw loads, by its manual: the files of its own workspace, wherever it is started."""

from mindpane_store.model.loading.rules import MEMORY, WHEN_RECALLED, FileRule, Rules, skills

_AT_START = "AGENTS", "SOUL", "TOOLS", "IDENTITY", "USER", "HEARTBEAT", "BOOTSTRAP"

RULES = Rules(
    ("", "$/workspace/MEMORY.md"),
    (
        *(FileRule(f"$/workspace/{name}.md", limit=20_000) for name in _AT_START),
        FileRule("$/workspace/MEMORY.md", MEMORY, limit=20_000),
        FileRule("$/workspace/memory/*.md", MEMORY, WHEN_RECALLED),
        *skills("$/skills", "$/workspace/skills"),
    ),
)
