"""Which documents match, best first."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from tantivy import DocAddress, Occur, Query, Searcher

from mindpane_store.search.documents import of_versions
from mindpane_store.search.index import Index
from mindpane_store.search.request import Term
from mindpane_store.search.scoring import Scorer, Vocabulary
from mindpane_store.search.shard import THREADS


class Match(NamedTuple):
    score: float
    version: int
    searcher: Searcher
    address: DocAddress


def matches(
    indexes: list[Index], terms: list[Term], project: str, *, typos: bool, page: int
) -> Iterator[Match]:
    """First the documents that hold every term; then long files, whose pieces do together."""
    shards = [shard for index in indexes for shard in index.shards]
    vocabulary = Vocabulary([shard.searcher for shard in shards])
    scorers = {shard: Scorer(shard.searcher, vocabulary, typos=typos) for shard in shards}

    def merged(query: Callable[[Scorer], Query]) -> Iterator[Match]:
        each = [_ranked(scorer.searcher, query(scorer), page) for scorer in scorers.values()]
        if any(index.is_large for index in indexes):
            each = _begun_at_once(each)
        return heapq.merge(*each, key=lambda match: -match.score)

    yield from merged(lambda scorer: scorer.every(terms))
    if len(terms) > 1:
        versions = {version for index in indexes for version in index.long(project)}
        for term in terms:
            if among := versions and of_versions(versions):
                found = (s.versions(_both(among, scorers[s].one(term))) for s in shards)
                versions = set().union(*found)
        if versions:
            yield from merged(lambda scorer: _both(of_versions(versions), scorer.some(terms)))


def _begun_at_once(searches: list[Iterator[Match]]) -> list[Iterator[Match]]:
    """Tantivy lets other threads run as it searches."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(lambda rest: chain(list(islice(rest, 1)), rest), searches))


def _both(one: Query, other: Query) -> Query:
    return Query.boolean_query([(Occur.Must, one), (Occur.Must, other)])


def _ranked(searcher: Searcher, query: Query, page: int) -> Iterator[Match]:
    given = 0
    while given < searcher.num_docs:
        page = min(page, searcher.num_docs)
        hits = searcher.search(query, page, count=False, offset=given).hits
        versions = searcher.fast_field_values("version", [address for _, address in hits])
        for (score, address), version in zip(hits, versions, strict=True):
            yield Match(score, int(version or 0), searcher, address)
        if len(hits) < page:
            return
        given, page = given + page, page * 16
