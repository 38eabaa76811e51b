"""What ties Qwen Code to a folder: `projects/<slug>/`, `tmp/<hash>/` and its trust."""

from mindpane_store.agents.formats.project_folders import FolderPerProject
from mindpane_store.agents.formats.project_memory import slug
from mindpane_store.agents.gemini.binding import CONFIGS, hashed, merge_folders
from mindpane_store.model.projects.item import (
    ID,
    MEMORY,
    MEMORY_FILE,
    NAME,
    PART,
    SESSION,
)
from mindpane_store.model.projects.relocation import Relocation


class QwenBinding(FolderPerProject):
    session_folders = "chats", "chats/archive", "subagents"
    configs = CONFIGS
    project_configs = (".qwen/settings.json",)
    addresses = (("cwd",),)
    travelling = {
        SESSION: rf"chats/(?:archive/)?(?P<id>{ID})\.jsonl",
        MEMORY: MEMORY_FILE,
        PART: rf"subagents/(?P<id>{ID})/{NAME}\.jsonl",
    }
    ids = (("sessionId",),)

    def name_of(self, folder: str) -> str:
        return slug(folder)

    def move_settings(self, plan: Relocation) -> None:
        super().move_settings(plan)
        for home in self.homes:
            directories = self.candidates(home / self.parent, plan.old)
            used = {folder for found in directories for folder in self.owners(found).values()}
            for folder in sorted(filter(plan.holds, {plan.old, *used})):
                merge_folders(plan, home, hashed(folder), hashed(plan.moved(folder)))
