"""A row for each request that was paid for, and for each prompt."""

from collections.abc import Iterator
from hashlib import blake2b

from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.table import Read, Row, Table
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.log_source import LogSource
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.model.sessions.source import SessionSource
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.text.unicode import well_formed

# A reply's later lines may have a fuller count than its first.
_INSERT = """INSERT INTO charges VALUES (?1, ?, ?, ?,
        coalesce(?, (SELECT updated_at FROM sessions WHERE key = ?1), strftime('%s')),
        ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE
    SET (input, output, cache_read, cache_write, hour_cache, searches, tier) = (excluded.input,
        excluded.output, excluded.cache_read, excluded.cache_write, excluded.hour_cache,
        max(excluded.searches, searches),
        coalesce(nullif(excluded.tier, ''), tier))
    WHERE excluded.output >= output"""
_MOST_TOKENS = 10**12  # More is damage, and could overflow a sum.
_NOTHING = Usage()


class Charges(Table):
    """A row with no model is a prompt. Copies of a request in other sessions share its `id`.

    The `id` is negative if nothing identifies the request, so that no copy can be told.
    """

    name = "charges"
    version = 3
    schema = (
        """CREATE TABLE charges (key INTEGER, place INTEGER, id INTEGER, origin INTEGER, time REAL,
            model TEXT, input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER,
            hour_cache INTEGER, searches INTEGER, provider TEXT, tier TEXT,
            PRIMARY KEY (key, id)) WITHOUT ROWID""",
    )
    insert = _INSERT

    def rows(self, place: int, messages: list[Message]) -> Iterator[Row]:
        key, origin = self.entry[:2]
        for number, message in enumerate(messages, place):
            usage = message.usage or _NOTHING
            counts: Row = (
                *(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens),
                usage.cache_write_tokens,
            )
            is_paid = any(counts)
            if not is_paid and message.role != "user":
                continue
            shared = origin.kind != OWN_SOURCE and _identity(message)
            terms = (message.provider, message.tier) if isinstance(message, Charge) else ("", "")
            extras = getattr(message, "hour_cache_tokens", 0), getattr(message, "web_searches", 0)
            counts += extras
            digest = blake2b(ascii((origin.kind, shared or (key, number))).encode(), digest_size=7)
            if min(counts) < 0 or max(counts) >= _MOST_TOKENS:
                counts = tuple(count if 0 <= count < _MOST_TOKENS else 0 for count in counts)
            time = message.timestamp and message.timestamp.timestamp()
            model = well_formed(message.model) if is_paid else None
            counts += tuple(map(well_formed, terms))
            request = int.from_bytes(digest.digest())
            yield number, request if shared else -request, origin.id, time, model, *counts

    @classmethod
    def reader(cls, origin: Origin, source: SessionSource) -> Read:
        method = type(source).read_charges
        is_plain_log = method is LogSource.read_charges and not getattr(source, "parse_charges", 0)
        is_default = is_plain_log or method is SessionSource.read_charges
        return source.read if is_default else source.read_charges


def _identity(message: Message) -> object:
    """Return what a copy of the message in a fork or a resumed session would share with it."""
    if isinstance(message, Charge):
        return message.id
    calls = [call.arguments[:200] for call in message.tool_calls]
    return message.timestamp and (message.timestamp, message.usage, message.content[:200], calls)
