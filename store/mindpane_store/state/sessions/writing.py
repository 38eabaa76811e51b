"""Change a session file in the form that it has."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from mindpane_store.errors import NotFoundError
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.jsonl import Record, append_records, read_lines
from mindpane_store.model.sessions.message import Message
from mindpane_store.state.sessions.formats import chat, polpo
from mindpane_store.state.sessions.formats.run import Run, is_run
from mindpane_store.state.sessions.places import SessionFile
from mindpane_store.text.parsing.dates import iso


class SessionWriter:
    """Changes session files. Hold the folder's lock from finding a file until it is saved."""

    def __init__(self, project: str) -> None:
        self._project = project
        # Kept parsed, so that appending to a long chat does not parse it again.
        self._document = lru_cache(maxsize=4)(self._open)

    def _open(self, file: SessionFile) -> JsonFile[dict[str, Any]]:
        def blank() -> dict[str, Any]:
            return chat.new(file.id, datetime.now(UTC), self._project)

        return JsonFile(file.place.folder, file.path, chat.checked, blank)

    def create(
        self, file: SessionFile, messages: list[Message], title: str, model: str, agent: str
    ) -> None:
        now = datetime.now(UTC)
        if file.is_log:
            named = {"project": self._project, "title": title, "model": model}
            header = Run([]).record(file.id, agentID=agent, createdAt=iso(now))
            header |= {name: value for name, value in named.items() if value}
            append_records(file.place.folder, file.path, lambda: [header])
            for message in messages:
                self.append(file, message, "")
            return
        raw = chat.with_messages(
            chat.new(file.id, now, self._project, model, title), messages, now, ""
        )
        self._document(file).transform(
            lambda *_: raw | {"created_at": now.timestamp() - 1e-6}, "create"
        )

    def append(self, file: SessionFile, message: Message, model: str) -> None:
        now = datetime.now(UTC)
        message.timestamp = now
        if not file.is_log:
            self._document(file).transform(
                lambda raw, _: chat.with_messages(raw, [message], now, model), "message"
            )
        elif run := self._run(file):
            self._add(
                file,
                run.message_record(file.id, message, now) | ({"model": model} if model else {}),
            )
        else:
            self._add(file, polpo.message_record(message, now))

    def rename(self, file: SessionFile, title: str) -> None:
        if not file.is_log:
            self._change(file, lambda raw: chat.with_title(raw, title), "rename")
        elif run := self._run(file):
            self._add(file, run.record(file.id, title=title))
        else:
            file.place.folder.update(
                file.path,
                lambda data: polpo.with_title(data or b"", file.id, title),
                note="rename",
            )

    def set_status(self, file: SessionFile, status: str) -> None:
        if file.is_log and (run := self._run(file)):
            self._add(file, run.record(file.id, status=status))

    def set_pinned(self, file: SessionFile, pinned: bool) -> None:
        if not file.is_log and not self._document(file).problem():
            self._change(file, lambda raw: chat.with_pin(raw, pinned), "pin")

    def _change(self, file: SessionFile, change: Callable[[Record], Record], note: str) -> None:
        if not file.path.exists():
            raise NotFoundError("the session is gone", "See `mindpane sessions list`.", file.path)
        self._document(file).transform(lambda raw, _: change(raw), note)

    @staticmethod
    def _run(file: SessionFile) -> Run | None:
        """Read the run in a log, or return None if the log is one of Polpo's chats."""
        file.place.folder.guard(file.path)
        records = (record for _, _, record in read_lines(file.path, lambda problem: None))
        first = next(records, None)
        if first is None:
            return None if file.place.folder.root.name == ".polpo" else Run([])
        return Run([first, *records]) if is_run(first) else None

    @staticmethod
    def _add(file: SessionFile, record: Record) -> None:
        append_records(file.place.folder, file.path, lambda: [record])
