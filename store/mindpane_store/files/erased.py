"""`.internal/erased.json`: the record of erasures, which keeps erased text from coming back.

It holds no erased text, and what would confirm a guess at one is encrypted under `sealed`.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from mindpane_store.errors import LockTimeoutError, StoreError
from mindpane_store.files import disk
from mindpane_store.files.erasure_key import key_path, seal, unseal
from mindpane_store.files.fingerprints import checksum
from mindpane_store.files.lease import Lease
from mindpane_store.files.locations import INTERNAL

if TYPE_CHECKING:
    from mindpane_store.text.parsing.scrub import Scrubber

Erasure = dict[str, Any]  # As `erasure/order.py` writes it.
# The id of a finding or of a fact is a hash too.
_SEALED_FIELDS: Erasure = {"subject": "an erasure", "texts": [], "facts": []}
_LOCK_SECONDS = 10


class _Known(NamedTuple):
    signature: disk.Signature | None
    erasures: list[Erasure]
    scrubber: Scrubber | None = None
    logs: frozenset[str] = frozenset()
    mark: int = 0
    locked: tuple[str, ...] = ()


class Erased:
    """What the user has erased. Other agents' files may still hold it, so reads filter it out."""

    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / INTERNAL / "erased.json"
        self._name, self._known = str(self.path), _Known(None, [])
        self._keys_read: disk.Signature | None = None

    def all(self) -> list[Erasure]:
        """Return every record. One whose key this machine lacks still has its `sealed` field."""
        return self._current().erasures

    def save(self, changed: list[Erasure], dropped: Collection[str] = ()) -> None:
        """Add or replace records, and remove those whose ids are `dropped`."""
        lock = key_path().parent / INTERNAL / "erased.lock"
        refusal = LockTimeoutError("the record of erasures is locked", "Try again.", lock)
        # No other lock is taken under this one, so it cannot deadlock.
        with Lease(lock).holding(_LOCK_SECONDS, refusal):
            records = {record["id"]: record for record in [*self._stored(), *changed]}
            self._write([record for name, record in records.items() if name not in dropped])

    @property
    def locked(self) -> tuple[str, ...]:
        """Return the ids of the erasures that this machine has no key for."""
        return self._current().locked

    @property
    def scrubber(self) -> Scrubber | None:
        """Return a scrubber for the texts that were erased everywhere, if there are any."""
        return self._current().scrubber

    @property
    def logs(self) -> frozenset[str]:
        """Return other agents' erased sessions, each as its kind, a slash and its name."""
        return self._current().logs

    @property
    def mark(self) -> int:
        """Return a number that changes with `scrubber` and `logs`, or 0 if there is neither."""
        return self._current().mark

    @property
    def is_unfinished(self) -> bool:
        return not all(erasure.get("is_done") or "sealed" in erasure for erasure in self.all())

    def missing_key(self) -> StoreError | None:
        """Return what to tell the user if some erasures were made with a key that is not here."""
        if not self.locked:
            return None
        cause = "the key of an erasure is not on this machine, so its text is not masked here"
        fix = f"Add the lines of {key_path()} from the machine that erased it, or erase it again."
        return StoreError(cause, fix, self.path)

    def text(self, text: str) -> str:
        return scrubber.text(text) if (scrubber := self.scrubber) else text

    def file(self, data: bytes | None) -> bytes | None:
        return scrubber.file(data).data if data and (scrubber := self.scrubber) else data

    def _current(self) -> _Known:
        known, signature = self._known, disk.signature(self._name)
        has_new_keys = known.locked and disk.signature(key_path()) != self._keys_read
        if signature != known.signature or has_new_keys:
            try:
                if any(map(is_exposed, self._stored())):
                    with suppress(StoreError):  # A read-only folder is read as it is.
                        self.save([])
                signature, self._keys_read = disk.signature(self._name), disk.signature(key_path())
                self._known = _read(signature, [*map(_opened, self._stored())])
            except (ValueError, TypeError, LookupError, AttributeError):
                fix = "Copy it from a backup. If you delete it, what was erased can show again."
                raise StoreError("the record of erasures is damaged", fix, self.path) from None
        return self._known

    def _stored(self) -> list[Erasure]:
        stored: list[Erasure] = orjson.loads(disk.read_bytes(self.path) or b"[]")
        return stored

    def _write(self, records: list[Erasure]) -> None:
        if records:
            disk.replace_file(self.path, json.dumps([*map(_sealed, records)]).encode())
        else:
            disk.remove(self.path)


def is_exposed(record: Erasure) -> bool:
    """Return True for a record whose traces are not encrypted, as the first release saved them."""
    return bool(record["texts"])


def _sealed(record: Erasure) -> Erasure:
    if not is_exposed(record):
        return record
    private = json.dumps({name: record[name] for name in _SEALED_FIELDS})
    return record | _SEALED_FIELDS | {"sealed": seal(private.encode())}


def _opened(record: Erasure) -> Erasure:
    if "sealed" not in record or (private := unseal(record["sealed"])) is None:
        return record
    fields: Erasure = json.loads(private)
    return {name: value for name, value in record.items() if name != "sealed"} | fields


def _read(signature: disk.Signature | None, erasures: list[Erasure]) -> _Known:
    rows = [row for e in erasures for t in e["texts"] if not t["within"] for row in t["traces"]]
    logs = frozenset(name for erasure in erasures for name in erasure["logs"])
    locked = tuple(erasure["id"] for erasure in erasures if "sealed" in erasure)
    if not (rows or logs):
        return _Known(signature, erasures, locked=locked)
    from mindpane_store.text.parsing.scrub import Scrubber
    from mindpane_store.text.traces import Trace

    scrubber = Scrubber(Trace(*row) for row in rows) if rows else None
    mark = checksum(repr((rows, sorted(logs)))) >> 1
    return _Known(signature, erasures, scrubber, logs, mark, locked)
