"""One Tantivy index, as it was at one moment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tantivy
from tantivy import DocAddress, Query

from mindpane_store.activity.catalog.database import CacheError
from mindpane_store.activity.search.documents import ANALYZERS, SCHEMA
from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE

_HEAP = 96 * MEBIBYTE


@contextmanager
def failures(*also: type[Exception]) -> Iterator[None]:
    """Turn Tantivy's errors, a bare `ValueError` or a panic, into `CacheError`."""
    try:
        yield
    except BaseException as error:
        is_tantivys = type(error) is ValueError or type(error).__name__ == "PanicException"
        if not (is_tantivys or isinstance(error, also)):
            raise
        is_refusal = any(word in str(error) for word in ("LockBusy", "No space", "denied"))
        raise CacheError(str(error), is_damage=not is_refusal) from error


class Shard:
    """A Tantivy index and its searcher. With no directory, it is held in memory."""

    def __init__(self, directory: Path | None) -> None:
        self.directory = directory
        with failures(OSError):
            if directory:
                disk.make_dirs(directory)
            self._signature = self._signature_now()
            self._index = tantivy.Index(SCHEMA, str(directory) if directory else None)
            for name, analyzer in ANALYZERS.items():
                self._index.register_tokenizer(name, analyzer)
            self._index.config_reader("manual")
            self.searcher = self._index.searcher()

    @classmethod
    def open(cls, directory: Path) -> Shard:
        with failures(OSError, ValueError, LookupError, TypeError, AttributeError):
            _check_untouched(directory)
        return cls(directory)

    @property
    def exists(self) -> bool:
        return self.directory is None or self._signature_now() is not None

    @property
    def is_outdated(self) -> bool:
        return self._signature_now() not in (None, self._signature)

    def matching(self, query: Query) -> list[tuple[int, DocAddress]]:
        """Return the id and the address of each document that matches, in no order."""
        limit = self.searcher.num_docs or 1
        return self.searcher.search(query, limit, count=False, order_by_field="id").hits

    def writer(self) -> tantivy.IndexWriter:
        return self._index.writer(_HEAP, num_threads=1)

    def commit(self, writer: tantivy.IndexWriter) -> None:
        try:
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self._signature = self._signature_now()
        self._index.reload()
        self.searcher = self._index.searcher()

    def _signature_now(self) -> disk.Signature | None:
        return disk.signature(f"{self.directory}/meta.json") if self.directory else None


def _check_untouched(directory: Path) -> None:
    """Raise if a segment is newer than its index. Tantivy checks no checksum itself."""
    meta = directory / "meta.json"
    before, data = disk.signature_of(meta.stat()), meta.read_bytes()
    segments = {s["segment_id"].replace("-", "") for s in json.loads(data)["segments"]}
    for name in os.listdir(directory):
        if name.partition(".")[0] in segments and not name.endswith(".del"):
            found = disk.signature(directory / name)
            if found and found[0] > before[0] and disk.signature(meta) == before:
                raise ValueError(f"{name} was changed")
