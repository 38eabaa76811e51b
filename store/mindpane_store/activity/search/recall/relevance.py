"""Score each message by BM25 of itself, of it with its neighbours, and of its document."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from mindpane_store.activity.search.documents import BETWEEN_MESSAGES
from mindpane_store.activity.search.recall.candidates import Candidate
from mindpane_store.activity.search.recall.question import Concept
from mindpane_store.text import tokens

_K1, _B = 1.2, 0.5
_OWN, _NEAR, _WHOLE, _SIDE_BY_SIDE = 0.3, 1.0, 1.0, 0.5
_AMPLE, _FOR_LENGTH = 300, 0.08  # A message of fewer characters is less likely to tell much.
# What a word counts for in the messages before and after its own. Answers follow questions.
_SPREAD = {-3: 0.1, -2: 0.25, -1: 0.35, 0: 1.0, 1: 0.6, 2: 0.4, 3: 0.2}
_WORK, _VAGUE, _TYPO = 0.6, 0.8, 0.8
_GAP = 6  # Characters between words that count as side by side.
_RUN, _QUOTED, _TRIED_FOR_RUNS = 4, 0.35, 100  # A run is of so many words.
# The share of a question that must be in or near a message, if one word is, two, or more.
_COVERAGE = 0.4, 0.2, 0.1
# For that, a small history is taken as part of a larger, and a long question by its rarest.
_FEWEST_MESSAGES, _ENOUGH_CONCEPTS = 200, 6


class Scored(NamedTuple):
    """A unit `bears` on the question if enough of that is in it or near it."""

    score: float
    bears: bool
    candidate: int
    unit: int


class Scan:
    """Where the concepts are in one candidate. Its heading comes after its last unit."""

    def __init__(self, candidate: Candidate) -> None:
        texts = [*(unit.text for unit in candidate.units), candidate.heading]
        self.candidate = candidate
        self.text = f" {tokens.spaced(f' {BETWEEN_MESSAGES} '.join(texts))} "
        self.sizes = [len(piece) + 1 for piece in self.text.split(BETWEEN_MESSAGES)]
        self.ends = list(accumulate(self.sizes))
        self.spans: list[list[tuple[int, int]]] = []
        self.counts: list[Counter[int]] = []  # For each concept, by unit.

    def add(self, spans: list[tuple[int, int]]) -> None:
        self.spans.append(spans)
        self.counts.append(Counter([bisect_right(self.ends, start) for start, _ in spans]))

    def span(self, unit: int) -> tuple[int, int]:
        return self.ends[unit] - self.sizes[unit], self.ends[unit]

    def words(self, units: range) -> list[str]:
        """Return the first form of each concept that is in these units or in the heading."""
        low, high = self.span(units[0])[0], self.ends[units[-1]]
        within = (
            next((self.text[a:b] for a, b in spans if low <= a < high or a >= self.ends[-2]), "")
            for spans in self.spans
        )
        return list(dict.fromkeys(" ".join(word.split()) for word in within if word))


class Relevance:
    """Scores the candidates' messages. The rarity of a word is estimated from them alone."""

    def __init__(
        self, concepts: list[Concept], candidates: list[Candidate], documents: int
    ) -> None:
        self.scans = scans = list(map(Scan, candidates))
        units = sum(len(candidate.units) for candidate in candidates)
        self._unit_size = sum(len(scan.text) for scan in scans) / units
        self._part_size = self._unit_size * units / len(scans)
        messages = max(units, units * documents / len(scans))
        self._rarity, self._part_rarity, self._worth = [], [], []
        self._shares: list[float] = []
        for concept in concepts:
            certainty = self._find(concept)
            counts = [len(scan.counts[-1]) for scan in scans if scan.counts[-1]]
            is_word = " " not in concept.forms[0]  # The index counts no runs of characters.
            parts = min(documents, max(len(counts), concept.documents * is_word))
            holding = sum(counts) * parts / len(counts) if counts else 1
            weight = concept.share * (_VAGUE if concept.is_vague else 1)
            self._rarity.append(certainty * weight * _idf(holding, messages))
            self._part_rarity.append(certainty * weight * _idf(parts, documents))
            worth = _idf(holding, max(messages, _FEWEST_MESSAGES)) * concept.share
            worth *= 1 if counts or is_word else 0.5  # It may be the ends of two words.
            self._worth.append(0 if concept.is_vague else worth * (1 + concept.is_name))
            self._shares.append(0 if concept.is_vague else concept.share)
        most = round(_ENOUGH_CONCEPTS / min(concept.share for concept in concepts))
        self._enough = sum(sorted(self._worth, reverse=True)[:most]) or 1

    def scored(self, question: str) -> list[Scored]:
        """Score the units, best first. One that quotes the question word for word ranks higher."""
        each = (self._in_part(number, scan) for number, scan in enumerate(self.scans))
        found, words = sorted(chain(*each), reverse=True), tokens.spaced(question).split()
        runs = {f" {' '.join(words[n : n + _RUN])} " for n in range(len(words) - _RUN + 1)}
        for rank, one in enumerate(found[:_TRIED_FOR_RUNS] if runs else ()):
            scan = self.scans[one.candidate]
            text = f" {' '.join(scan.text[slice(*scan.span(one.unit))].split())} "
            if quoted := sum(run in text for run in runs):
                lift = 1 + _QUOTED * min(quoted, 4)
                found[rank] = one._replace(score=one.score * lift, bears=one.bears or quoted > 2)
        return sorted(found, reverse=True)

    def _find(self, concept: Concept) -> float:
        """Record where a concept occurs, trying near spellings last, and return the certainty."""
        for near in (False, True):
            patterns = concept.patterns(near=near)
            found = [[m.span() for p in patterns for m in p.finditer(s.text)] for s in self.scans]
            if any(found):
                break
        for scan, spans in zip(self.scans, found, strict=True):
            scan.add(spans)
        return _TYPO if near else 1.0

    def _in_part(self, number: int, scan: Scan) -> Iterator[Scored]:
        units, heading = scan.candidate.units, len(scan.candidate.units)
        # Calls do not part a question from its answer: each shares the turn of the message before.
        turns = list(accumulate(not unit.is_work for unit in units))
        own: dict[int, float] = defaultdict(float)
        near: dict[int, float] = defaultdict(float)
        covered: dict[int, float] = defaultdict(float)
        words: dict[int, float] = defaultdict(float)
        whole, in_heading, part_norm = 0.0, 0.0, _norm(len(scan.text) / self._part_size)
        weights = zip(
            scan.counts, self._rarity, self._part_rarity, self._worth, self._shares, strict=True
        )
        for counts, rarity, part_rarity, worth, word in weights:
            total = counts.total()
            whole += part_rarity * total / (total + part_norm)
            in_heading += worth * (heading in counts)
            spread: dict[int, float] = defaultdict(float)
            for unit, count in counts.items():
                if unit == heading:
                    if len(counts) > 1:
                        continue
                    unit = 0  # With nothing better, a title leads to the start.
                density = count / _norm(scan.sizes[unit] / self._unit_size)
                own[unit] += rarity * density / (density + 1)
                density *= _WORK if units[unit].is_work else 1
                for step, share in _SPREAD.items():
                    spread[turns[unit] + step] += share * density
            for turn, density in spread.items():
                near[turn] += rarity * density / (density + 1)
                covered[turn] += worth * (heading not in counts)
                words[turn] += word
        for unit, bonus in self._side_by_side(scan):
            own[unit] += bonus
        for place, turn in enumerate(turns):
            # A reply may answer in other words, but a line of a note or a call stands alone.
            is_work = units[place].is_work
            stands_alone = is_work or scan.candidate.is_note
            if place in own or (turn in near and not stands_alone):
                score = _OWN * own.get(place, 0) + _NEAR * near[turn] + _WHOLE * whole
                coverage = (covered[turn] + in_heading) / self._enough
                bears = coverage >= _COVERAGE[min(max(int(words[turn]), 1), 3) - 1]
                score *= min(scan.sizes[place], _AMPLE) ** _FOR_LENGTH
                yield Scored(score * (_WORK if is_work else 1), bears, number, place)

    def _side_by_side(self, scan: Scan) -> Iterator[tuple[int, float]]:
        for (first, one), (second, other) in pairwise(zip(scan.spans, self._rarity, strict=True)):
            starts = sorted(start for start, _ in second)
            ends = (
                end
                for _, end in first
                if bisect_right(starts, end + _GAP) > bisect_right(starts, end)
            )
            for unit in {bisect_right(scan.ends, end) for end in ends}:
                yield unit, _SIDE_BY_SIDE / _OWN * min(one, other)


def _idf(holding: float, total: float) -> float:
    return math.log((max(total, holding) + 1) / (holding + 0.5))


def _norm(relative_size: float) -> float:
    return _K1 * (1 - _B + _B * relative_size)
