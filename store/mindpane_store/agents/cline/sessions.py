"""Cline: `sessions/<id>/<id>.messages.json`, and the editor's `tasks/<id>/`."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from mindpane_store.agents.cline.tasks import CONVERSATION, TOTALS, read_task, take_message
from mindpane_store.agents.formats.dialogue import Dialogue, dig, objects
from mindpane_store.agents.formats.editors import extension_folders
from mindpane_store.agents.formats.side_files import side_file
from mindpane_store.files import disk
from mindpane_store.files.file_set import Facts
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log import Log
from mindpane_store.model.sessions.log_source import LogSource, document, inside
from mindpane_store.model.sessions.message import Message
from mindpane_store.text.parsing.dates import seconds_or_none

_MESSAGES = ".messages.json"


class ClineSource(LogSource):
    default_folder = "~/.cline/data"
    home_variable = "CLINE_DATA_DIR"
    other_folders = (
        *("$CLINE_DIR/data", "$CLINE_SESSION_DATA_DIR"),
        *extension_folders("saoudrizwan.claude-dev"),
    )
    marker = "sessions|tasks"
    layout = "data/sessions/*", "data/tasks/*"
    endings = (".json",)
    side_files = ("taskHistory.json",)
    naming_parts = 2

    def members(self, directory: str, names: list[str]) -> list[str]:
        return [name for name in names if name.endswith((_MESSAGES, CONVERSATION))]

    def facts(self, directory: str, names: list[str]) -> Facts:
        name = os.path.basename(directory)
        if CONVERSATION in names:
            item = self._task(name)
            facts = _known(project=item.get("cwdOnTaskInitialization"), model=item.get("modelId"))
            return {CONVERSATION: facts | {"updated_at": seconds_or_none(item.get("ts"))}}
        manifest = object_of(side_file(f"{directory}/{name}.json"))
        facts = _known(project=manifest.get("cwd"), model=manifest.get("model"))
        titled = facts | _known(title=dig(manifest, "metadata", "title"))
        return dict.fromkeys(names, facts) | {name + _MESSAGES: titled}

    def resume_at(self, session_id: str, path: str) -> Sequence[str] | None:
        return ("cline", "--id", session_id) if path.endswith(_MESSAGES) else None

    def parse(self, log: Log) -> list[Message]:
        if log.path.name.startswith(CONVERSATION):
            return read_task(log, read_usage(self._task(log.path.parent.name), TOTALS))
        session, name = log.path.parent.name, log.transcript.id.removesuffix(".messages")
        log.transcript.id = name if name == session else f"{session}__{name}"
        log.transcript.parent = None if name == session else session
        return Dialogue(log.transcript).whole(document(log).get("messages"), take_message)

    def _task(self, name: str) -> Record:
        history = f"{inside(self.folder, 'data')}/state/taskHistory.json"
        return _tasks(history, disk.signature(history)).get(name, {})


@lru_cache(maxsize=4)
def _tasks(history: str, signature: object) -> dict[str, Record]:
    return {text_of(item.get("id")): item for item in objects(side_file(history))}


def _known(**facts: Any) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if text_of(value)}
