"""Rank the documents that match a request's terms, across all shards."""

import heapq
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

from tantivy import DocAddress, Occur, Query, Searcher

from mindpane_store.activity.search.documents import with_ids
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.request import Term
from mindpane_store.activity.search.scoring import Scorer, Vocabulary, is_short
from mindpane_store.activity.search.shard import Shard
from mindpane_store.system import CORES

_WORTH_THREADS = 15_000  # Documents.


class Match(NamedTuple):
    score: float
    document: int
    searcher: Searcher
    address: DocAddress


def matches(
    index: Index, terms: list[Term], page: int, only: list[int] | None = None
) -> Iterator[Match]:
    """Yield the documents that hold every term, then long entries whose parts together do.

    A document may come more than once. Each stage runs only if those before it were not enough.
    `only` has the ids of the documents that may match.
    """
    shards = list(filter(None, index.shards().values()))
    vocabulary = Vocabulary([shard.searcher for shard in shards])
    wanted = None if only is None else Query.const_score_query(with_ids(only), 0)

    def merged(query: Callable[[Scorer], Query], *, hasty: bool = False) -> Iterator[Match]:
        scorers = (Scorer(number, vocabulary, hasty=hasty) for number in range(len(shards)))
        queries = [query(s) if wanted is None else all_of(wanted, query(s)) for s in scorers]
        return best_first(shards, queries, page)

    if any(map(is_short, terms)):
        yield from merged(lambda scorer: scorer.every(terms), hasty=True)
    yield from merged(lambda scorer: scorer.every(terms))
    if len(terms) > 1:
        parts = index.in_parts()
        for term in terms:
            if among := parts and with_ids(parts):
                queries = (Scorer(number, vocabulary).one(term) for number in range(len(shards)))
                found = (s.matching(all_of(among, q)) for s, q in zip(shards, queries, strict=True))
                keys = {parts[document] for document, _ in chain(*found)}
                parts = {document: key for document, key in parts.items() if key in keys}
        if among := parts and with_ids(parts):
            yield from merged(lambda scorer: all_of(among, scorer.some(terms)))


def best_first(shards: list[Shard], queries: list[Query], page: int) -> Iterator[Match]:
    """Run one query on each shard, and merge the matches by score."""
    each = [_ranked(s.searcher, query, page) for s, query in zip(shards, queries, strict=True)]
    if sum(shard.searcher.num_docs for shard in shards) > _WORTH_THREADS:
        each = _begun_at_once(each)
    return heapq.merge(*each, key=lambda match: -match.score)


def _begun_at_once(searches: list[Iterator[Match]]) -> list[Iterator[Match]]:
    """Start the searches in parallel. Tantivy releases the interpreter's lock."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda rest: chain(list(islice(rest, 1)), rest), searches))


def all_of(*queries: Query) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def _ranked(searcher: Searcher, query: Query, page: int) -> Iterator[Match]:
    given = 0
    while given < searcher.num_docs:
        page = min(page, searcher.num_docs)
        hits = searcher.search(query, page, count=False, offset=given).hits
        ids = searcher.fast_field_values("id", [address for _, address in hits])
        for (score, address), document in zip(hits, ids, strict=True):
            yield Match(score, int(document or 0), searcher, address)
        if len(hits) < page:
            return
        given, page = given + page, page * 16
