"""What ties Claude Code to a folder: `projects/<slug>/`, `.claude.json` and its prompt history."""

from pathlib import Path

from mindpane_store.agents.formats.project_folders import FolderPerProject
from mindpane_store.agents.formats.project_memory import code_units, slug
from mindpane_store.model.projects.item import (
    ID,
    MEMORY,
    MEMORY_FILE,
    NAME,
    PART,
    SESSION,
)
from mindpane_store.model.projects.relocation import Relocation

_LONGEST_SLUG = 200
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class ClaudeBinding(FolderPerProject):
    configs = ".claude.json", "settings.json", "plugins/installed_plugins.json"
    project_configs = ".claude/settings.json", ".claude/settings.local.json", ".mcp.json"
    addresses = (
        ("cwd",),
        ("relocatedCwd",),
        ("worktreeSession", "originalCwd"),
        ("worktreeSession", "worktreePath"),
    )
    travelling = {
        SESSION: rf"(?P<id>{ID})\.jsonl",
        MEMORY: MEMORY_FILE,
        PART: rf"(?P<id>{ID})/(?:subagents/(?:{NAME}/){{0,3}}{NAME}\.jsonl?|tool-results/{NAME})",
    }
    ids = (("sessionId",),)
    approvals = {("permissionMode",): "default"}

    def name_of(self, folder: str) -> str:
        """Return the slug. A long one is cut, and ends in a hash of the path."""
        if len(name := slug(folder)) <= _LONGEST_SLUG:
            return name
        number, digits = 0, ""
        for unit in code_units(folder):
            number = (number * 31 + unit) % 2**32
        number = min(number, 2**32 - number)
        while number:
            number, digit = divmod(number, len(_DIGITS))
            digits = _DIGITS[digit] + digits
        return f"{name[:_LONGEST_SLUG]}-{digits}"

    def move_settings(self, plan: Relocation) -> None:
        super().move_settings(plan)
        if self.agent.folder != Path.home():
            plan.rekey(Path.home() / ".claude.json")
        for home in self.homes:
            plan.readdress(home / "history.jsonl", [("project",)])
