"""Cache the ids of pinned sessions, because reading `pinned.json` imports pydantic."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from mindpane_store.activity.catalog.database import Database
from mindpane_store.errors import StoreError
from mindpane_store.files.folder import Folder
from mindpane_store.files.names import existing_spelling

if TYPE_CHECKING:
    from mindpane_store.state.collections.pins import Pins


def pinned_ids(database: Database, folder: Folder, open_pins: Callable[[], Pins]) -> list[str]:
    path, data = existing_spelling(folder.root, "pinned.json"), b""
    with suppress(StoreError):
        if (found := folder.read(path)) is None:
            return []
        data = found
    sql = "SELECT ids FROM pins WHERE checksum = ? AND coalesce(expires_at > ?, TRUE)"
    cached = database.value(sql, crc32(data), time.time())
    ids: list[str] = json.loads(cached) if cached else open_pins().ids("session")
    # A broken file is not cached, so that it is reported each time.
    if not cached and not open_pins().problem() and folder.read(path) == data:
        ends = [pin.expires_at.timestamp() for pin in open_pins().all() if pin.expires_at]
        with database.transaction() as connection:
            connection.execute("DELETE FROM pins")
            row = crc32(data), min(ends, default=None), json.dumps(ids)
            connection.execute("INSERT INTO pins VALUES (?, ?, ?)", row)
    return ids
