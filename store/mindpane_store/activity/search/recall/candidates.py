"""Pick the documents worth reading for a question, and split them into messages and calls."""

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from typing import NamedTuple

from tantivy import Occur, Query

from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search import ranking
from mindpane_store.activity.search.documents import BETWEEN_MESSAGES, SCHEMA, Text, with_ids
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.periods import Period
from mindpane_store.activity.search.recall.question import FIELDS, Concept
from mindpane_store.activity.search.request import Request
from mindpane_store.activity.search.scoring import Scorer, Vocabulary
from mindpane_store.activity.search.snippets import passes
from mindpane_store.activity.sources.sharing import redacted_title
from mindpane_store.model.sessions.summary import NoteSummary, Summary
from mindpane_store.text import tokens

# Whether to leave out a message, given its session or note, its place and its text.
Skip = Callable[[Summary, int, str], bool]

_WEIGHTS = dict(zip(FIELDS, (1.0, 1.0, 1.0, 0.6), strict=True))
_POOL = 120  # So many are weighed by their rows, and the best of them are read.
_MOST_DOCUMENTS, _MOST_CHARACTERS = 48, 320_000
_MOST_IN_PERIOD = 2000


class Unit(NamedTuple):
    """What a message said, a line of a note, or one call. A call's role is its tool."""

    place: int
    role: str
    time: str | None
    text: str
    is_work: bool = False

    @property
    def seconds(self) -> float | None:
        return datetime.fromisoformat(self.time).timestamp() if self.time else None


class Candidate(NamedTuple):
    summary: Summary
    heading: str
    units: list[Unit]

    @property
    def is_note(self) -> bool:
        return isinstance(self.summary, NoteSummary)


class Found(NamedTuple):
    match: ranking.Match
    first: int
    summary: Summary


def pool(
    index: Index, listing: Listing, request: Request, queries: list[Query], periods: list[Period]
) -> list[Found]:
    """Return the best documents that the filters allow, and the best from the periods."""
    shards = list(filter(None, index.shards().values()))

    def allowed(queries: list[Query]) -> Iterator[Found]:
        matches = ranking.best_first(shards, queries, _POOL)
        while batch := list(islice(matches, _POOL)):
            live = index.live(match.document for match in batch)
            summaries = listing.summaries([key for key, _ in live.values()], request.filters)
            for match in batch:
                if (at := live.get(match.document)) and at.key in summaries:
                    yield Found(match, at.first, summaries[at.key])

    found = list(islice(allowed(queries), _POOL))
    if periods and len(found) == _POOL:
        then = Query.const_score_query(with_ids(index.changed_in(periods, _MOST_IN_PERIOD)), 0)
        found += islice(allowed([ranking.all_of(query, then) for query in queries]), _POOL)
    return list({one.match.document: one for one in found}.values())


def query(request: Request, concepts: list[Concept], vocabulary: Vocabulary, shard: int) -> Query:
    """Build a query for any of the concepts, weighed by rarity. With none, all documents match."""

    def one(concept: Concept) -> Query:
        ways, rarity = [], math.log((vocabulary.documents + 1) / (concept.documents + 0.5))
        for field, form in ((f, w) for w in (*concept.forms, *concept.near) for f in FIELDS):
            words = form.split()
            if len(words) > 1 and field != "parts":
                ways.append(Query.phrase_query(SCHEMA, field, [*words]))
            elif len(words) == 1 and vocabulary.count(field, form):
                weight = _WEIGHTS[field] * rarity / vocabulary.rarity(field, words, shard)
                ways.append(Query.boost_query(Query.term_query(SCHEMA, field, form), weight))
        for word in concept.forms if concept.documents < _MOST_DOCUMENTS else ():
            if len(word) > 3 and word.isascii():  # Only so is an identifier's first part found.
                ways += (
                    Query.fuzzy_term_query(SCHEMA, f, word, 0, prefix=True)
                    for f in ("body", "work")
                )
        return Query.disjunction_max_query(ways, 0.2)

    ways = list(map(one, concepts)) or [Query.const_score_query(Query.all_query(), 1)]
    # A pasted line or an identifier may be made of common words.
    for phrase in map(tokens.words, {request.text, *re.findall(r"\w+_\w+", request.text)}):
        if concepts and len(phrase) > 1:
            ways += (Query.phrase_query(SCHEMA, field, [*phrase]) for field in ("body", "work"))
    any_way = Query.boolean_query([(Occur.Should, way) for way in ways])
    filters = (Scorer(shard, vocabulary).one(term) for term in request.terms if term.is_filter)
    return ranking.all_of(any_way, *filters)


def read(best_first: list[Found], request: Request, skip: Skip | None) -> Iterator[Candidate]:
    """Yield the documents' messages and calls. For a model, secrets are masked first."""
    room = _MOST_CHARACTERS
    for match, first, summary in best_first[:_MOST_DOCUMENTS]:
        text = Text.stored(match.searcher, match.address)
        items = shown = text.items()
        if request.filters.scope is not None:
            summary = summary._replace(title=redacted_title(summary.title))
            shown = text.redacted().items()
        heading, day = summary.title, None
        if isinstance(summary, NoteSummary):
            name = os.path.basename(summary.id)[:-3]
            heading, day = f"{heading} {name}", day_of(summary)
        units = []
        for place, (raw, (said, role, time, calls)) in enumerate(
            zip(items, shown, strict=True), first
        ):
            if not (skip and skip(summary, place, raw[0])):
                time = str(time) if time else day
                units += [Unit(place, role, time, said)] if said.strip() else []
                for call in calls:
                    done = call.text.replace(BETWEEN_MESSAGES, " ")
                    units.append(Unit(place, call.tool, time, done, is_work=True))
        calls = list(chain(*(item[3] for item in shown)))
        filters = (term for term in request.terms if term.is_filter)
        if units and all(any(passes(call, term) for call in calls) for term in filters):
            yield Candidate(summary, heading.replace(BETWEEN_MESSAGES, " "), units)
        if (room := room - len(text.messages) - len(text.work)) < 0:
            return


def day_of(summary: Summary) -> str | None:
    """Return noon of a daily log's own date, or None for any other session or note."""
    with suppress(ValueError):
        if summary.id.startswith("memory/daily/"):
            return datetime.fromisoformat(f"{summary.id[13:-3]}T12:00").isoformat()
    return None
