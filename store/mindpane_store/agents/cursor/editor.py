"""The editor's table of keys and values. A chat is a composer, and a message is a bubble."""

from pathlib import Path

from mindpane_store.agents.formats.dialogue import Dialogue, attachment, call, dig, objects
from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.errors import BrokenFileError
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.text.parsing.dates import seconds_or_none

# Only the last bubble grows, so no other value need be read. ";" is the byte after ":".
MARKS = """SELECT substr(key, 14), c.rowid || ' ' || ifnull((
        SELECT bubbles || ' ' || last || ' ' || ifnull(length(value), 0) FROM cursorDiskKV, (
            SELECT count(*) AS bubbles, max(rowid) AS last FROM cursorDiskKV
            WHERE key > 'bubbleId:' || substr(c.key, 14) || ':'
            AND key < 'bubbleId:' || substr(c.key, 14) || ';')
        WHERE cursorDiskKV.rowid = last), '')
    FROM cursorDiskKV AS c WHERE key > 'composerData:' AND key < 'composerData;'
    AND (EXISTS (SELECT 1 FROM cursorDiskKV WHERE key > 'bubbleId:' || substr(c.key, 14) || ':'
        AND key < 'bubbleId:' || substr(c.key, 14) || ';') OR instr(value, '"bubbleId"'))"""
_BUBBLES = "SELECT key, value FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"


def read_composer(database: Database, transcript: Transcript) -> list[Message]:
    key = f"composerData:{transcript.id}"
    composer = json_in(
        database.row("SELECT value FROM cursorDiskKV WHERE key = ?", key).get("value")
    )
    if not isinstance(composer, dict):
        raise BrokenFileError(f"the chat {transcript.id} is damaged", Path(transcript.path))
    if database.has("composerHeaders", "composerId"):  # Newer versions keep some fields apart.
        header = database.row(
            "SELECT value FROM composerHeaders WHERE composerId = ?", transcript.id
        )
        composer |= object_of(json_in(header.get("value")))
    rows = database.execute(_BUBBLES, [f"bubbleId:{transcript.id}"])
    stored = {key.rpartition(":")[2]: object_of(json_in(value)) for key, value in rows}
    # The bubbles that a rewind left behind have no header.
    if headers := objects(composer.get("fullConversationHeadersOnly")):
        bubbles = [stored.get(text_of(header.get("bubbleId"))) for header in headers]
    else:
        by_time = sorted(stored.values(), key=lambda bubble: seconds_or_none(_time(bubble)) or 0)
        bubbles = [*(objects(composer.get("conversation")) or by_time)]
    folders = (dig(bubble, "workspaceProjectDir") for bubble in bubbles)
    named = dig(composer, "workspaceIdentifier", "uri", "fsPath") or next(filter(None, folders), "")
    transcript.title, transcript.project = text_of(composer.get("name")), text_of(named)
    transcript.model = text_of(dig(composer, "modelConfig", "modelName"))
    transcript.branch = text_of(composer.get("createdOnBranch"))
    transcript.parent = text_of(dig(composer, "subagentInfo", "parentComposerId")) or None
    transcript.created_at = seconds_or_none(composer.get("createdAt"))
    transcript.updated_at = seconds_or_none(composer.get("lastUpdatedAt"))
    return Dialogue(transcript).whole(bubbles, _take)


def _time(bubble: Record) -> object:
    return bubble.get("createdAt") or bubble.get("timestamp")


def _take(bubble: Record, dialogue: Dialogue) -> None:
    if bubble.get("type") not in (1, 2):
        return dialogue.skip(None)
    blocks = [bubble.get("text") or bubble.get("rawText")]
    blocks += (attachment("image") for _ in objects(bubble.get("images")))
    if (tool := object_of(bubble.get("toolFormerData"))).get("name"):
        arguments, result = tool.get("rawArgs") or tool.get("params"), tool.get("result")
        ran = object_of(json_in(result))
        if tool.get("userDecision") == "rejected" or ran.get("rejected") is True:
            result, ran = "Rejected by the user", {}
        outcome = ran.get("output", result), tool.get("status") == "error", ran.get("exitCode")
        blocks.append(call(tool.get("toolCallId"), tool["name"], arguments, *outcome))
    usage = read_usage(bubble.get("tokenCount"), ("inputTokens", "outputTokens"))
    role = "user" if bubble["type"] == 1 else "assistant"
    return dialogue.say(role, blocks, _time(bubble), dig(bubble, "modelInfo", "modelName"), usage)
