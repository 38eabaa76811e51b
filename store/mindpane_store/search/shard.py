"""One Tantivy index, as it was at one moment."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import tantivy
from tantivy import Query

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE
from mindpane_store.search.documents import ANALYZER, SCHEMA

THREADS = min(4, os.cpu_count() or 1)
_HEAP = 128 * MEBIBYTE


class IndexFailure(StoreError):
    """Tantivy could not do it: the index is damaged or gone, or the disk refused."""


@contextmanager
def failures(*also: type[Exception]) -> Iterator[None]:
    """Tantivy raises a bare `ValueError`, or a panic, which is no `Exception`."""
    try:
        yield
    except BaseException as error:
        is_tantivys = type(error) is ValueError or type(error).__name__ == "PanicException"
        if not (is_tantivys or isinstance(error, also)):
            raise
        fix = "Run `mindpane search --rebuild`."
        raise IndexFailure(f"the search index failed: {error}", fix) from error


class Shard:
    """With no directory it is held in memory. `size` is the length of the text that it holds."""

    def __init__(self, directory: Path | None) -> None:
        self.directory = directory
        with failures(OSError, ValueError):
            self._signature = self._signature_now()
            if directory:
                _check_untouched(directory)
            self._index = self._opened()
            self._look()

    def unmap(self) -> None:
        """Let go of the pages that queries have mapped in, which takes opening it again."""
        if self._signature and self._signature == self._signature_now():
            with suppress(IndexFailure), failures():
                index = self._opened()
                if self._signature == self._signature_now():
                    self._index, self.searcher = index, index.searcher()

    def versions(self, query: Query) -> list[int]:
        """One for each document that matches."""
        return [version for version, _ in self._by_version(query)]

    def pieces(self, query: Query) -> list[tuple[int, float | None]]:
        """Each document's version, and for a file's last piece, how many there should be."""
        hits = self._by_version(query)
        with failures():
            counts = self.searcher.fast_field_values("pieces", [address for _, address in hits])
        return [(version, count) for (version, _), count in zip(hits, counts, strict=True)]

    @contextmanager
    def writing(self, threads: int) -> Iterator[tantivy.IndexWriter]:
        with failures():
            writer = self._index.writer(_HEAP, threads)
            try:
                yield writer
            finally:
                try:
                    writer.commit()
                finally:
                    writer.wait_merging_threads()
            self._signature = self._signature_now()
            self._index.reload()
            self._look()

    def _opened(self) -> tantivy.Index:
        index = tantivy.Index(SCHEMA, str(self.directory) if self.directory else None)
        index.register_tokenizer("words", ANALYZER)
        index.config_reader("manual")
        return index

    def _signature_now(self) -> disk.Signature | None:
        return disk.signature(self.directory / "meta.json") if self.directory else None

    def _look(self) -> None:
        self.searcher = self._index.searcher()
        sums = self.searcher.aggregate(Query.all_query(), {"text": {"sum": {"field": "size"}}})
        self.size = int(sums["text"]["value"] or 0)

    def _by_version(self, query: Query) -> list[tuple[int, tantivy.DocAddress]]:
        with failures():
            limit = self.searcher.num_docs or 1
            return self.searcher.search(query, limit, count=False, order_by_field="version").hits


def _check_untouched(directory: Path) -> None:
    """Tantivy checks no checksum as it reads. But segments never change, so none may be newer."""
    meta = directory / "meta.json"
    before, data = disk.signature(meta), meta.read_bytes() if meta.exists() else None
    if before is None or data is None:
        return
    try:
        segments = {s["segment_id"].replace("-", "") for s in json.loads(data)["segments"]}
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("meta.json is damaged") from error
    for name in os.listdir(directory):
        if name.partition(".")[0] in segments and not name.endswith(".del"):
            found = disk.signature(directory / name)
            if found and found[0] > before[0] and disk.signature(meta) == before:
                raise ValueError(f"{name} was changed")
