"""The files that each session wrote or read, so that blame opens only the logs that matter."""

from collections.abc import Iterator

from mindpane_store.activity.catalog.table import Row, Table
from mindpane_store.activity.catalog.tracker import packed
from mindpane_store.activity.writes import file_call
from mindpane_store.model.sessions.message import Message


class FileUses(Table):
    """Only a session's first write and first read of each file are kept."""

    name = "file_uses"
    schema = (
        """CREATE TABLE file_uses (key INTEGER, place INTEGER, path TEXT, is_write INTEGER,
            time REAL, PRIMARY KEY (key, path, is_write)) WITHOUT ROWID""",
        "CREATE INDEX by_path ON file_uses (path)",
    )

    def rows(self, place: int, messages: list[Message]) -> Iterator[Row]:
        for number, message in enumerate(messages, place):
            for call in message.tool_calls:
                time = message.timestamp and message.timestamp.timestamp()
                for path, is_write in file_call(call, self.transcript.project).uses().items():
                    yield number, packed(path), is_write, time
