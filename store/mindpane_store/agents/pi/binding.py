"""What ties pi to a folder: `sessions/--<path>--/`, each log's header, and its trust."""

import re

from mindpane_store.agents.formats.project_folders import FolderPerProject
from mindpane_store.model.projects.item import (
    ID,
    SESSION,
)


class PiBinding(FolderPerProject):
    parent = "sessions"
    configs = ("trust.json",)
    addresses = ("cwd",), ("parentSession",)
    travelling = {SESSION: rf"(?:[\dTZ-]+_)?(?P<id>{ID})\.jsonl"}
    ids = (("id",),)

    def name_of(self, folder: str) -> str:
        return "--" + re.sub(r"[/\\:]", "-", folder.removeprefix("/")) + "--"

    def id_in(self, name: str) -> str:
        return name.partition(".")[0].partition("_")[2] or name
