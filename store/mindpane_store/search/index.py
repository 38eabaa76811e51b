"""The search index: a folder of shards, which are their own record of the files that they hold.

Tantivy rewrites an index's segments when it has eight of a size, and its Python binding cannot be
told not to. In one index, that would make a build slower than linear, and a small change would
now and then wait for all of it. So a shard is filled once, and small changes go to a small one.
"""

from __future__ import annotations

import math
import os
import time
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE
from mindpane_store.search.documents import Sized, of_versions, seen_from
from mindpane_store.search.shard import IndexFailure, Shard, failures
from mindpane_store.sessions import cache

# In characters. Tantivy queues documents without limit in bytes, so a full shard also bounds
# memory, and the work that an interruption loses.
_FULL = 96 * MEBIBYTE
_TAKES_CHANGES_BELOW = 8 * MEBIBYTE
# So many small shards are left out, and their files are then indexed again, together.
_SMALL, _TOO_MANY_SMALL = 24 * MEBIBYTE, 8
# A large index is searched in threads, and stays mapped only where the last few queries read it.
_LARGE, _QUERIES_MAPPED = 144 * MEBIBYTE, 3


def index_dir(cache_dir: Path) -> Path:
    return cache_dir / f"index-{cache.VERSION}"


class Index:
    """With no directory it is held in memory. A shard that does not open is left out."""

    def __init__(self, directory: Path | None) -> None:
        self._directory, self._turns = directory, count()
        self.shards = list(_shards_in(directory)) if directory else []
        if sum(0 < shard.size < _SMALL for shard in self.shards) >= _TOO_MANY_SMALL:
            self.shards = [shard for shard in self.shards if shard.size >= _SMALL]

    @property
    def is_large(self) -> bool:
        return sum(shard.size for shard in self.shards) > _LARGE

    def whole(self, project: str) -> set[int]:
        short, long = seen_from(project, pieces=False), seen_from(project, pieces=True)
        pieces = [piece for shard in self.shards for piece in shard.pieces(long)]
        counts = Counter(version for version, _ in pieces)
        whole = {version for version, expected in pieces if expected == counts[version]}
        return whole.union(*(shard.versions(short) for shard in self.shards))

    def long(self, project: str) -> set[int]:
        """Files of several pieces, including any that are not whole."""
        long = seen_from(project, pieces=True)
        return {version for shard in self.shards for version in shard.versions(long)}

    def unmap_some(self) -> None:
        """Call it for each query. The shards take turns, so that no query pays for them all."""
        shards = self.shards
        for _ in range(math.ceil(len(shards) / _QUERIES_MAPPED) if self.is_large else 0):
            shards[next(self._turns) % len(shards)].unmap()

    def change(self, unwanted: Collection[int], documents: Iterator[Sized], threads: int) -> None:
        """Delete these versions, and add the documents. A shard is committed when it is full."""
        self._sweep()
        doomed, first = of_versions(unwanted), next(documents, None)
        touched = [shard for shard in self.shards if unwanted and shard.versions(doomed)]
        roomy = [shard for shard in self.shards if first and shard.size < _TAKES_CHANGES_BELOW]
        target = min(roomy, key=lambda shard: shard.size, default=None)
        for shard in touched:
            if shard is not target:  # Which saves a commit in the usual case.
                with shard.writing(1) as writer:
                    writer.delete_documents_by_query(doomed)
        while first:
            shard, target = target or self._new_shard(), None
            with shard.writing(threads) as writer:
                if shard in touched:
                    writer.delete_documents_by_query(doomed)
                room = _FULL - shard.size
                for document, size in chain([first], documents):
                    writer.add_document(document)
                    if (room := room - size) <= 0:
                        break
            first = next(documents, None)
        self.shards = [shard for shard in self.shards if shard.searcher.num_docs]
        self._sweep()

    def _new_shard(self) -> Shard:
        directory = self._directory and self._directory / f"{time.time_ns():x}"
        if directory:
            with failures(OSError):
                disk.make_dirs(directory)
        self.shards = [*self.shards, Shard(directory)]
        return self.shards[-1]

    def _sweep(self) -> None:
        """Remove whatever is not one of the shards."""
        kept = {shard.directory for shard in self.shards}
        with failures(OSError):
            for path in list(self._directory.iterdir()) if self._directory else ():
                if path not in kept:
                    with suppress(OSError):  # A reader may just have put its lock file there.
                        remove(path)


def remove(path: Path) -> None:
    import shutil

    shutil.rmtree(path) if path.is_dir() else path.unlink()


def _shards_in(directory: Path) -> Iterator[Shard]:
    with suppress(OSError):
        for name in sorted(os.listdir(directory)):
            with suppress(IndexFailure):
                if os.path.isfile(directory / name / "meta.json"):  # Or Tantivy would make one.
                    yield Shard(directory / name)
