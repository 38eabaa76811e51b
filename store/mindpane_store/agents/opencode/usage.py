"""What opencode paid for, with the turns that were reverted. A fork's copies keep their times."""

from mindpane_store.agents.formats.dialogue import dig
from mindpane_store.agents.formats.sqlite import Database, json_in
from mindpane_store.files.jsonl import Record
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.fields import object_of, read_usage, text_of
from mindpane_store.model.sessions.message import Usage


def read_charges(database: Database, session_id: str) -> list[Charge]:
    sql = "SELECT time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    rows = database.execute(sql, [session_id])
    return [_charge(object_of(json_in(data)), created) for created, data in rows]


def usage_of(message: Record) -> Usage | None:
    tokens = object_of(message.get("tokens"))
    counts = tokens | object_of(tokens.get("cache"))
    usage = read_usage(counts, ("input", "output", "read", "write"))
    if usage and type(thought := tokens.get("reasoning")) is int:
        usage.output_tokens += thought
    return usage


def _charge(message: Record, created: object) -> Charge:
    role, usage = message.get("role"), usage_of(message)
    model = message.get("modelID") or dig(message, "model", "modelID")
    time = dig(message, "time", "created") or created
    charge = Charge.of(role, f"{role} {usage}", time, model, usage)
    charge.provider = text_of(message.get("providerID") or dig(message, "model", "providerID"))
    return charge
