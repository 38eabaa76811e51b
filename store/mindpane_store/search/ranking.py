"""Which documents match, best first."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tantivy import DocAddress, Occur, Query, Searcher

from mindpane_store.search.index import SCHEMA, Index, all_of, any_of
from mindpane_store.search.request import Term

_TITLE_WEIGHT = 2.0
# BM25 gives a common word next to nothing, so these keep the kinds of match in order.
_WHOLE_WORD_BONUS = 2.0
_PREFIX_BONUS = 0.5
_COMPLETION_WEIGHT = 0.2
_COMPLETIONS = 4


class Match(NamedTuple):
    score: float
    version: int
    searcher: Searcher
    address: DocAddress


def matches(
    indexes: list[Index], terms: list[Term], project: str, *, typos: bool, page: int
) -> Iterator[Match]:
    """First the documents that hold every term; then long files, whose documents do together."""

    def merged(ranked: Callable[[Index], Iterator[Match]]) -> Iterator[Match]:
        return heapq.merge(*map(ranked, indexes), key=lambda match: -match.score)

    def together(index: Index) -> Iterator[Match]:
        clauses = [(Occur.Must, _scored(index.searcher, term, typos)) for term in terms]
        if len(terms) > 1:
            side_by_side = Term(tuple(word for term in terms for word in term.words), False)
            clauses.append((Occur.Should, _in("body", side_by_side)))
        return _ranked(index.searcher, Query.boolean_query(clauses), page)

    def apart(index: Index) -> Iterator[Match]:
        versions = index.long(project)
        for term in terms:
            if versions:
                among = Query.term_set_query(SCHEMA, "version", list(versions))
                versions = index.versions(all_of([among, _scored(index.searcher, term, typos)]))
        if versions:
            some = any_of(_scored(index.searcher, term, typos) for term in terms)
            among = Query.term_set_query(SCHEMA, "version", list(versions))
            yield from _ranked(index.searcher, all_of([among, some]), page)

    yield from merged(together)
    if len(terms) > 1:
        yield from merged(apart)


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


def _scored(searcher: Searcher, term: Term, typos: bool) -> Query:
    ways = [_in("body", term), Query.boost_query(_in("title", term), _TITLE_WEIGHT)]
    if len(term.words) > 1 or not term.is_open:
        return any_of(ways)
    word = term.words[0]
    whole = any_of(
        Query.term_query(SCHEMA, name, word, "basic") for name in ("body", "title", "parts")
    )
    ways.append(Query.const_score_query(whole, _WHOLE_WORD_BONUS))
    for name in ("body", "title", "parts"):
        begun = Query.fuzzy_term_query(SCHEMA, name, word, 0, prefix=True)
        ways.append(Query.const_score_query(begun, _PREFIX_BONUS))
        if typos and term.allows_typo:
            near = Query.fuzzy_term_query(SCHEMA, name, word, 1)
            ways.append(Query.const_score_query(near, _PREFIX_BONUS / 2))
            if len(word) >= 6:
                near = Query.fuzzy_term_query(SCHEMA, name, word, 1, prefix=True)
                ways.append(Query.const_score_query(near, _PREFIX_BONUS / 8))
    if len(word) >= 3:  # A prefix alone scores all documents alike.
        for longer, _ in searcher.terms_with_prefix("body", word, limit=_COMPLETIONS):
            completed = Query.term_query(SCHEMA, "body", longer, "freq")
            ways.append(Query.boost_query(completed, _COMPLETION_WEIGHT))
    if term.parts:
        ways.append(_in("body", Term(term.parts, True)))
    return any_of(ways)


def _in(field: str, term: Term) -> Query:
    if len(term.words) == 1:
        return Query.term_query(SCHEMA, field, term.words[0], "freq")
    phrase = Query.phrase_query(SCHEMA, field, [*term.words])
    if not term.is_open:
        return phrase
    return any_of([phrase, Query.phrase_prefix_query(SCHEMA, field, [*term.words])])
