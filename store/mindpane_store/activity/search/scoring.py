"""The queries that match and score terms in one shard."""

import math
from collections import Counter
from collections.abc import Iterable

from tantivy import Occur, Query, Searcher

from mindpane_store.activity.search.documents import (
    EVERY_DOCUMENT,
    IN_TITLE,
    SCHEMA,
    SHORT,
    WITH_WORK,
)
from mindpane_store.activity.search.request import Term

_FIELDS = "body", "title", "parts"
_TITLE_WEIGHT = 2.0
# BM25 gives a common word next to nothing, so these keep the kinds of match in order.
_WHOLE_WORD_BONUS = 2.0
_PREFIX_BONUS = 0.5
_COMPLETION_WEIGHT = 0.2
_COMPLETIONS = 4
_TOO_COMMON_FOR_PLACES = 10_000  # Documents.
_WORK_WEIGHT = 0.02  # So little that a word in the work ranks below any match in what was said.


class Vocabulary:
    """Counts and completions of words across all shards, cached for one query."""

    def __init__(self, searchers: list[Searcher]) -> None:
        self._searchers = searchers
        self._counts: dict[tuple[str, str], list[int]] = {}
        self._completions: dict[str, list[str]] = {}

    def rarity(self, field: str, words: Iterable[str], shard: int | None = None) -> float:
        """Return BM25's inverse document frequency of the words, in one shard or in all."""
        each = [self.counts("tag", EVERY_DOCUMENT), *(self.counts(field, w) for w in words)]
        total, *counts = (sum(found) if shard is None else found[shard] for found in each)
        return sum(math.log((total + 1) / (count + 0.5)) for count in counts)

    def counts(self, field: str, word: str) -> list[int]:
        """Count the documents that have the word, in each shard."""
        if (field, word) not in self._counts:
            self._counts[field, word] = [s.doc_freq(field, word) for s in self._searchers]
        return self._counts[field, word]

    @property
    def documents(self) -> int:
        return self.count("tag", EVERY_DOCUMENT)

    def count(self, field: str, word: str) -> int:
        return sum(self.counts(field, word))

    def starting(self, start: str, fields: Iterable[str]) -> set[str]:
        each = (s.terms_with_prefix(field, start) for field in fields for s in self._searchers)
        return {word for found in each for word, _ in found}

    def completions(self, start: str) -> list[str]:
        """Return the commonest words with this start in the largest and smallest shards."""
        if start not in self._completions:
            by_size = sorted(self._searchers, key=lambda searcher: searcher.num_docs)
            counts: Counter[str] = Counter()
            for searcher in {*by_size[:1], *by_size[-1:]}:
                counts.update(dict(searcher.terms_with_prefix("body", start, limit=_COMPLETIONS)))
            self._completions[start] = sorted(counts, key=lambda w: (-counts[w], w))[:_COMPLETIONS]
        return self._completions[start]


def is_short(term: Term) -> bool:
    """Return True for a prefix of one or two letters, which matches a large share of words."""
    return term.is_open and len(term.words) == 1 and len(term.words[0]) in SHORT


class Scorer:
    """Builds one shard's queries. If `hasty`, a short prefix matches only its commonest words."""

    def __init__(self, shard: int, vocabulary: Vocabulary, *, hasty: bool = False) -> None:
        self._shard, self._vocabulary, self._hasty = shard, vocabulary, hasty
        self._has_work = bool(vocabulary.count("tag", WITH_WORK))

    def every(self, terms: list[Term]) -> Query:
        clauses = [(Occur.Must, self.one(term)) for term in terms]
        if len(typed := [term for term in terms if not term.is_filter]) > 1:
            side_by_side = Term(tuple(word for term in typed for word in term.words), False)
            weights = {"body": 1.0} | ({"work": _WORK_WEIGHT} if self._has_work else {})
            for field, weight in weights.items():
                # Reading where common words stand in every document would take most of the time.
                rarest = min(self._vocabulary.count(field, word) for word in side_by_side.words)
                within = field if rarest < _TOO_COMMON_FOR_PLACES else "title"
                clauses.append((Occur.Should, self._in(within, side_by_side, weight)))
        return Query.boolean_query(clauses)

    def some(self, terms: list[Term]) -> Query:
        return _any_of(map(self.one, terms))

    def one(self, term: Term) -> Query:
        if term.is_filter:
            tagged = Query.fuzzy_term_query(SCHEMA, "tag", term.tag, 0, prefix=True)
            return Query.const_score_query(tagged if term.tag else self._in("commands", term), 0)
        return _any_of([self._said(term), self._done(term)]) if self._has_work else self._said(term)

    def _done(self, term: Term) -> Query:
        ways = [self._in("work", term)]
        if len(term.words) == 1 and term.is_open and not (self._hasty and is_short(term)):
            ways.append(Query.fuzzy_term_query(SCHEMA, "work", term.words[0], 0, prefix=True))
        if term.has_typo:
            ways.append(Query.fuzzy_term_query(SCHEMA, "work", term.words[0], 1))
        if term.parts:
            ways.append(self._in("work", Term(term.parts, True)))
        return Query.boost_query(_any_of(ways), _WORK_WEIGHT)

    def _said(self, term: Term) -> Query:
        ways = [self._in("body", term), self._in("title", term, _TITLE_WEIGHT)]
        if len(term.words) > 1 or not term.is_open:
            return _any_of(ways)
        word = term.words[0]
        if self._hasty and is_short(term):
            likely = [word, *self._vocabulary.completions(word)]
            # For a set of terms, Tantivy would clear a megabyte in each shard.
            begun = _any_of(Query.term_query(SCHEMA, "body", one, "basic") for one in likely)
            titled = Query.term_query(SCHEMA, "tag", IN_TITLE + word, "basic")
            ways += [Query.const_score_query(way, _PREFIX_BONUS) for way in (begun, titled)]
            ways += _by_spelling(term)
        else:
            ways += _by_spelling(term, *_FIELDS)
        for longer in () if is_short(term) else self._vocabulary.completions(word):
            ways.append(self._in("body", Term((longer,), False), _COMPLETION_WEIGHT))
        if term.parts:
            ways.append(self._in("body", Term(term.parts, True)))
        return _any_of(ways)

    def _in(self, field: str, term: Term, weight: float = 1.0) -> Query:
        words = term.words
        if len(words) == 1:
            exact = Query.term_query(SCHEMA, field, words[0], "freq")
        else:
            exact = Query.phrase_query(SCHEMA, field, [*words])
        # Tantivy goes by how rare the words are in this shard, and in a small one none is.
        rarity = self._vocabulary.rarity
        correction = rarity(field, words) / rarity(field, words, self._shard)
        exact = Query.boost_query(exact, weight * correction)
        if len(words) == 1 or not term.is_open:
            return exact
        begun = Query.phrase_prefix_query(SCHEMA, field, [*words])
        return _any_of([exact, Query.const_score_query(begun, weight)])


def _by_spelling(term: Term, *fields: str) -> list[Query]:
    """Build queries for the whole word, and for its start or a typo in these fields."""
    word = term.words[0]
    whole = _any_of(Query.term_query(SCHEMA, field, word, "basic") for field in _FIELDS)
    ways = [Query.const_score_query(whole, _WHOLE_WORD_BONUS)]
    for field in fields:
        begun = Query.fuzzy_term_query(SCHEMA, field, word, 0, prefix=True)
        ways.append(Query.const_score_query(begun, _PREFIX_BONUS))
        if term.has_typo:
            near = Query.fuzzy_term_query(SCHEMA, field, word, 1)
            ways.append(Query.const_score_query(near, _PREFIX_BONUS / 2))
            if len(word) >= 6:
                near = Query.fuzzy_term_query(SCHEMA, field, word, 1, prefix=True)
                ways.append(Query.const_score_query(near, _PREFIX_BONUS / 8))
    return ways


def _any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
