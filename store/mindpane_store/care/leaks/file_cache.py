"""Remember what each file held, but not the secret, so that a later scan reads only new files."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mindpane_store.care.leaks.finding import Sighting
from mindpane_store.care.leaks.places import Unread
from mindpane_store.care.leaks.unpacking import FileReader, Spot
from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.files.fingerprints import is_settled


class FileCache:
    def __init__(self, path: Path) -> None:
        self._path, self._reader = path, FileReader()
        self._old: dict[str, Any] = {}
        self._new: dict[str, Any] = {}
        with suppress(StoreError, ValueError, TypeError):
            self._old = dict(json.loads(disk.read_bytes(path) or b"{}"))

    def sightings(self, path: Path, unread: Unread) -> list[tuple[Sighting, Spot]]:
        now, signature = time.time_ns(), disk.signature(path)
        state = repr((signature, disk.signature(f"{path}-wal")))
        known, rows = self._old.get(str(path), (None, []))
        problem = None
        if known != state:
            spots, problem = self._reader.read(path)
            rows = [[Sighting.of(spot.kind, secret), spot] for secret, spot in spots.items()]
        if problem:
            unread[path] = problem
        elif signature and is_settled(signature[1], now):
            self._new[str(path)] = [state, rows]
        return [(Sighting(*sighting), Spot(*spot)) for sighting, spot in rows]

    def save(self) -> None:
        if self._new != self._old:
            with suppress(StoreError):  # With no cache, the next scan is only slower.
                disk.replace_file(self._path, json.dumps(self._new).encode())
