"""Find the passages that answer a question."""

import re
import time
from datetime import date, datetime

from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.periods import Period, periods
from mindpane_store.activity.search.recall import candidates
from mindpane_store.activity.search.recall.candidates import Found, Skip
from mindpane_store.activity.search.recall.passages import Passage, passages
from mindpane_store.activity.search.recall.question import concepts
from mindpane_store.activity.search.recall.relevance import Relevance, Scan, Scored
from mindpane_store.activity.search.request import Request
from mindpane_store.activity.search.scoring import Vocabulary
from mindpane_store.files.project_roots import ProjectFolders
from mindpane_store.model.sessions.summary import Summary

_DAY = 86_400
_THEN, _TOLD_WITHIN = 3.0, 7 * _DAY  # People often tell of a thing some days after it.
_THIS_PROJECT, _NEWER, _HALF_AS_NEW = 0.12, 0.06, 60 * _DAY
# The share of the best score that a message needs if it bears on the question, and if not.
_IF_IT_BEARS, _OTHERWISE = 0.08, 0.3
_MOST_MESSAGES = 600


def recall(
    index: Index, listing: Listing, request: Request, budget: int, project: str, skip: Skip | None
) -> list[Passage]:
    shards = list(filter(None, index.shards().values()))
    vocabulary, now = Vocabulary([shard.searcher for shard in shards]), time.time()
    when, rest = periods(request.text, date.today())
    wanted = concepts(rest, vocabulary)
    if is_open := all(concept.is_vague for concept in wanted):
        # "What did we do yesterday?" asks for a time. "That is all for today" asks for nothing.
        if not (when and re.search(r"(?i)\b(what|which|summar|recap)|^\W*$", rest)):
            return []
        wanted = []

    here = ProjectFolders(project)

    def favour(row: Summary, start: float, end: float) -> float:
        is_here = row.project in here
        newness = _HALF_AS_NEW / (_HALF_AS_NEW + max(0, now - end))
        return (1 + _THEN * _then(when, start, end)) * (
            1 + _THIS_PROJECT * is_here + _NEWER * newness
        )

    def promise(found: Found) -> float:
        row, day = found.summary, candidates.day_of(found.summary)
        noon = day and datetime.fromisoformat(day).timestamp()
        return found.match.score * favour(row, noon or row.created_at, noon or row.updated_at)

    queries = [candidates.query(request, wanted, vocabulary, n) for n in range(len(shards))]
    pool = sorted(
        candidates.pool(index, listing, request, queries, when), key=promise, reverse=True
    )
    if budget < 1 or not (read := list(candidates.read(pool, request, skip))):
        return []
    if is_open:
        scans = list(map(Scan, read))
        scored = [one for number, scan in enumerate(scans) for one in _opening(number, scan, when)]
    else:
        relevance = Relevance(wanted, read, vocabulary.documents)
        scans, scored = relevance.scans, relevance.scored(request.text)

    def favoured(one: Scored) -> Scored:
        row, _, units = read[one.candidate]
        moment = units[one.unit].seconds or row.updated_at
        return one._replace(score=one.score * favour(row, moment, moment))

    if not any(one.bears for one in scored):
        return []
    best = scored[: None if when else _MOST_MESSAGES]
    best = sorted(map(favoured, best), key=lambda one: (-one.score, one.candidate, one.unit))
    top = best[0].score
    best = [one for one in best if one.score >= top * (_IF_IT_BEARS if one.bears else _OTHERWISE)]
    return passages(best, scans, budget)


def _then(when: list[Period], start: float, end: float) -> float:
    """Return 1 for a time within one of the periods, and less for one soon after."""
    late = min((max(0, start - after + 1) for first, after in when if end >= first), default=None)
    return 0 if late is None else 1 if not late else max(0, 1 - late / _TOLD_WITHIN) * 0.7


def _opening(number: int, scan: Scan, when: list[Period]) -> list[Scored]:
    """Return the first message of a candidate that falls within the periods."""
    for place, unit in enumerate(scan.candidate.units):
        moment = unit.seconds or scan.candidate.summary.updated_at
        if not unit.is_work and _then(when, moment, moment) == 1:
            return [Scored(1, True, number, place)]
    return []
