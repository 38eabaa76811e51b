"""A row for each request and prompt. It is filled when asked for, so indexing pays nothing."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from hashlib import blake2b
from typing import Any

from mindpane_store.activity.catalog.database import Database
from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.reader import read_safely
from mindpane_store.activity.catalog.tracker import unpacked
from mindpane_store.model.sessions.charges import Charge
from mindpane_store.model.sessions.message import Message, Usage
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.memory.note_files import NoteFiles
from mindpane_store.text.unicode import well_formed

_STALE = """SELECT key, e.origin, address, e.fingerprint, c.cursor, updated_at
    FROM sessions JOIN entries AS e USING (key) LEFT JOIN counted AS c USING (key)
    WHERE c.fingerprint IS NOT e.fingerprint"""
_COUNTED = "REPLACE INTO counted SELECT key, ?, ? FROM entries WHERE key = ?"
# A reply's later lines may have a fuller count than its first.
_CHARGE = """INSERT INTO charges VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET (input, output, cache_read, cache_write, hour_cache) = (excluded.input, excluded.output,
        excluded.cache_read, excluded.cache_write, excluded.hour_cache)
    WHERE excluded.output >= output"""
_AMONG = "key IN (SELECT value FROM json_each(?))"
_SESSIONS_IN_A_COMMIT = 200
_MOST_TOKENS = 10**12  # More is damage, and could overflow a sum.
_NOTHING = Usage()


class Ledger:
    def __init__(self, database: Database, origins: Mapping[int, Origin]) -> None:
        self._database, self._origins = database, origins

    def update(
        self,
        keys: Collection[int] | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        """Read what is new in these sessions, or in all."""
        among = [] if keys is None else [json.dumps([*keys])]
        rows = self._database.rows(_STALE + f" AND {_AMONG}" * len(among), *among)
        stale = [row for row in rows if row[1] in self._origins]
        for done in range(0, len(stale), _SESSIONS_IN_A_COMMIT):
            batch = []
            for row in stale[done : done + _SESSIONS_IN_A_COMMIT]:
                batch.append(self._read(*row))
                if progress:
                    progress(done + len(batch), len(stale))
            with self._database.transaction() as connection:
                for key, fingerprint, start, cursor, charges in batch:
                    # Another process may have found it gone meanwhile.
                    if connection.execute(_COUNTED, (fingerprint, cursor, key)).rowcount:
                        sql = "DELETE FROM charges WHERE key = ? AND place >= ?"
                        connection.execute(sql, (key, start))
                        connection.executemany(_CHARGE, charges)

    def of_sessions(self, keys: Collection[int]) -> dict[int, Usage]:
        """All that each one's log records, even if it was copied there from another."""
        self.update(keys)
        sql = f"""SELECT key, sum(input), sum(output), sum(cache_read), sum(cache_write)
            FROM charges WHERE model IS NOT NULL AND {_AMONG} GROUP BY key"""
        return {key: Usage(*sums) for key, *sums in self._database.rows(sql, json.dumps([*keys]))}

    def _read(
        self, key: int, origin_id: int, address: str, fingerprint: Any, cursor: Any, time: float
    ) -> tuple[int, Any, int, str, list[tuple[Any, ...]]]:
        origin = self._origins[origin_id]
        source = origin.source
        assert not isinstance(source, NoteFiles)
        cursor = json.loads(cursor or "null")
        transcript = read_safely(
            source, unpacked(address), cursor, source.read_charges, erased=self._database.erased
        )
        charges = list(_rows(key, origin, transcript, time))
        return key, fingerprint, transcript.start, json.dumps(transcript.cursor), charges


def _rows(
    key: int, origin: Origin, transcript: Transcript, session_time: float
) -> Iterator[tuple[Any, ...]]:
    for place, message in enumerate(transcript.messages, transcript.start):
        usage = message.usage or _NOTHING
        if usage != _NOTHING:
            model = well_formed(message.model or transcript.model)
        elif message.role == "user":
            model = None
        else:
            continue
        shared = origin.kind != OWN_SOURCE and _identity(message)
        digest = blake2b(ascii((origin.kind, shared or (key, place))).encode(), digest_size=7)
        time = message.timestamp.timestamp() if message.timestamp else session_time
        counts = *(count for _, count in usage), getattr(message, "hour_cache_tokens", 0)
        sane = (count if 0 <= count < _MOST_TOKENS else 0 for count in counts)
        yield key, int.from_bytes(digest.digest()), place, origin.id, time, model, *sane


def _identity(message: Message) -> object:
    """What a copy of the message in a fork or a resumed session would share with it."""
    if isinstance(message, Charge):
        return message.id
    calls = [call.arguments[:200] for call in message.tool_calls]
    return message.timestamp and (message.timestamp, message.usage, message.content[:200], calls)
