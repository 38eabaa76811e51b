"""Zed: `threads/threads.db`, in which each thread is one JSON document, usually compressed."""

from collections.abc import Iterable
from pathlib import Path

from mindpane_store.agents.formats.dialogue import (
    Dialogue,
    attachment,
    blocks_of,
    call,
    charge,
    dig,
    objects,
)
from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.agents.formats.stores import DatabaseSource
from mindpane_store.errors import BrokenFileError
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions import compressed
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.log_source import inside
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none

_USAGE = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"


class ZedSource(DatabaseSource):
    other_folders = "~/Library/Application Support/Zed", "~/.var/app/dev.zed.Zed/data/zed"
    marker = "threads"
    database = "threads.db"

    def directories(self) -> Iterable[str]:
        return [inside(self.folder, "threads")]

    @staticmethod
    def marks_query(database: Database) -> str:
        return "SELECT id, json_array(summary, updated_at, length(data)) FROM threads"

    def messages(self, database: Database, transcript: Transcript) -> list[Message]:
        row = database.row("SELECT * FROM threads WHERE id = ?", transcript.id)
        data = row.get("data", b"")
        thread = json_in(compressed.unpacked(data) if row.get("data_type") == "zstd" else data)
        if not isinstance(thread, dict):
            raise BrokenFileError(f"the thread {transcript.id} is damaged", Path(transcript.path))
        tree = (*objects(dig(thread, "initial_project_snapshot", "worktree_snapshots")), {})[0]
        folders = text_of(row.get("folder_paths") or tree.get("worktree_path"))
        transcript.title, transcript.project = text_of(row["summary"]), folders.partition("\n")[0]
        transcript.branch = text_of(dig(tree, "git_state", "current_branch"))
        transcript.model = text_of(dig(thread, "model", "model"))
        transcript.parent = text_of(row.get("parent_id")) or None
        transcript.created_at = seconds_or_none(row.get("created_at"))
        transcript.updated_at = seconds_or_none(row["updated_at"])
        messages = Dialogue(transcript).whole(thread.get("messages"), _take)
        return charge(messages, read_usage(thread.get("cumulative_token_usage"), _USAGE))


def _take(message: Record, dialogue: Dialogue) -> None:
    if "User" in message or "Agent" in message:
        role, body = (
            ("user", message["User"]) if "User" in message else ("assistant", message["Agent"])
        )
        dialogue.say(role, [*map(_block, objects(dig(body, "content")))])
        results = [*object_of(dig(body, "tool_results")).values()]
    elif message.get("role") in ("user", "assistant"):  # As it was before version 0.3.
        blocks = [s for s in objects(message.get("segments")) if s.get("type") == "text"]
        calls = (_block({"ToolUse": used}) for used in objects(message.get("tool_uses")))
        if not message.get("is_hidden"):
            dialogue.say(message["role"], [*blocks, message.get("text"), *calls])
        results = objects(message.get("tool_results"))
    elif "Compaction" in message:
        return dialogue.compacted()
    else:
        return dialogue.skip(message.get("role"), ("system",))
    for result in objects(results):
        content = result.get("content")
        said = text_of(content) or [dig(part, "Text") for part in blocks_of(content)]
        dialogue.answer(result.get("tool_use_id"), said, result.get("is_error"))
    return None


def _block(block: Record) -> object:
    kind, value = next(iter(block.items()), ("", None))
    if kind == "ToolUse":
        given = dig(value, "input")
        is_tagged = object_of(given).keys() == {"type", "value"}
        return call(dig(value, "id"), dig(value, "name"), given["value"] if is_tagged else given)
    if kind == "Mention":
        target = next(iter(object_of(dig(value, "uri")).values()), None)
        return attachment("file", dig(target, "abs_path") or dig(target, "name"))
    if kind == "Image":
        return attachment("image/png")
    return value if kind == "Text" else "" if kind.endswith("Thinking") else {}
