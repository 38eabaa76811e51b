"""Roo Code: Cline's `tasks/<id>/`, with `history_item.json` in each."""

from mindpane_store.agents.cline.tasks import CONVERSATION, TOTALS, read_task
from mindpane_store.agents.formats.dialogue import uncached
from mindpane_store.agents.formats.editors import extension_folders
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.files.file_set import Facts
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message
from mindpane_store.text.parsing.dates import seconds_or_none

_ITEM = "history_item.json"


class RooSource(LogSource):
    default_folder = ""  # Its sessions are in the editor's folders, and none are in its home.
    other_folders = extension_folders("rooveterinaryinc.roo-cline")
    marker = "tasks"
    layout = ("tasks/*",)
    endings = (".json",)
    side_files = (_ITEM,)
    naming_parts = 2

    def members(self, directory: str, names: list[str]) -> list[str]:
        return [name for name in names if name == CONVERSATION]

    def facts(self, directory: str, names: list[str]) -> Facts:
        item = object_of(side_file(f"{directory}/{_ITEM}"))
        facts = {
            "project": text_of(item.get("workspace")),
            "parent": text_of(item.get("parentTaskId")) or None,
            "updated_at": seconds_or_none(item.get("ts")),
        }
        return {CONVERSATION: facts}

    def parse(self, log: Log) -> list[Message]:
        item = side_file(f"{log.path.parent}/{_ITEM}")
        return read_task(log, uncached(read_usage(item, TOTALS)))
