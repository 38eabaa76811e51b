"""Keep only the parts of a model's answer that the conversation supports."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from mindpane_agent.background.formation.excerpts import Exchange
from mindpane_agent.background.formation.prompt import (
    INSTRUCTIONS,
    MOODS,
    MOST_FACTS,
    MOST_PREFERENCES,
    Formation,
    Preference,
    StatedFact,
)
from mindpane_store import Session, Store
from mindpane_store.files.names import slugify
from mindpane_store.state.config.known_settings import MEMORY_REVIEW
from mindpane_store.state.memory.fact import EXTRACT_TITLE, Fact
from mindpane_store.text.masking import redact
from mindpane_store.text.phrases import fingerprint, overlap, plain_line, sentences
from mindpane_store.text.tokens import written_words

_SHORTEST_QUOTE_WORDS = 2
_EXTRACT_LINES = 12
_ECHO_WORDS = 5


class Quotation(NamedTuple):
    """The user's words: `quote` as it was typed, and the whole `sentences` that it is in."""

    turn: Exchange
    quote: str
    sentences: list[str]


def find_quote(quote: str, chunk: Sequence[Exchange]) -> Quotation | None:
    """Find the same words in the same order, in one of the user's messages."""
    wanted = [word[0].casefold() for word in written_words(redact(quote.removeprefix("User:")))]
    if len(wanted) < _SHORTEST_QUOTE_WORDS:
        return None
    for turn in reversed(chunk):
        found = written_words(turn.said)
        words = [word[0].casefold() for word in found]
        for index, word in enumerate(words):
            if word == wanted[0] and words[index : index + len(wanted)] == wanted:
                start, end = found[index].start(), found[index + len(wanted) - 1].end()
                around = [s[0] for s in sentences(turn.said) if s.start() < end and s.end() > start]
                return Quotation(turn, turn.said[start:end], around)
    return None


def clean(text: str, limit: int) -> str:
    return plain_line(redact(text), limit)


class Verifier:
    """Makes the records for one chunk. `earlier` is every fact so far, in any state."""

    def __init__(
        self,
        store: Store,
        session: Session,
        chunk: Sequence[Exchange],
        earlier: Sequence[Fact],
        model: str,
        now: datetime,
    ) -> None:
        self._store, self._session, self._chunk = store, session, chunk
        self._model, self._now = model, now
        self._kept = {fact.id: fact for fact in earlier if fact.state == "kept"}
        standing = [fact for fact in earlier if fact.state != "replaced"]
        self._said = {fact.fingerprint for fact in standing}
        self._quoted = {" ".join(fact.sources) for fact in standing}
        self._state = "waiting" if store.settings.value(MEMORY_REVIEW) else "pending"
        self.unfounded = 0

    def facts(self, answer: Formation) -> list[Fact]:
        found = [
            *map(self._fact, answer.facts[: 2 * MOST_FACTS]),
            *map(self._preference, answer.preferences[:MOST_PREFERENCES]),
        ]
        return [fact for fact in found if fact]

    def log(self, answer: Formation) -> list[Fact]:
        summary = re.sub(r"^[#>\s]+", "", clean(answer.summary, 800))
        title = clean(answer.title, 60) or clean(self._session.title, 60)
        if not summary or self._echoes_prompt(f"{title} {summary}"):
            return self.extract()
        return [self._record("log", title, summary, self._first)]

    def extract(self) -> list[Fact]:
        """Extract a log entry in the user's own words, for when the model wrote no sound one."""
        said = [plain_line(turn.said, 280) for turn in self._chunk if turn.said]
        lines = [f"> {line}" for line in said[:_EXTRACT_LINES]]
        if more := said[_EXTRACT_LINES:]:
            lines.append(f"> … and {len(more)} more")
        return [self._record("log", EXTRACT_TITLE, "\n".join(lines), self._first)]

    def mood(self, answer: Formation) -> list[Fact]:
        mood = answer.mood.strip().lower()
        fact = mood in MOODS and self._in_profile(self._record("mood", "", mood, self._first))
        return [fact] if fact else []

    @property
    def _first(self) -> Exchange:
        return next(turn for turn in self._chunk if turn.said)

    def _echoes_prompt(self, text: str) -> bool:
        """Return True if a summary copies the prompt or the known facts, as weak models do."""
        talk = " ".join(turn.as_text() for turn in self._chunk)
        prompt = [INSTRUCTIONS, *(f.text for f in self._kept.values() if f.kind == "fact")]
        # A known fact that the conversation brings up again may be put in the same words.
        own = _runs(text) - _runs(talk)
        echoed = (part for part in prompt if own & _runs(part))
        return any(part is INSTRUCTIONS or overlap(part, talk) < 0.5 for part in echoed)

    def _fact(self, stated: StatedFact) -> Fact | None:
        topic = slugify(clean(stated.topic, 60)) if stated.topic.strip() else "general"
        topic = self._topics.get(topic, topic)
        fact = self._quoted_record("fact", topic, clean(stated.fact, 400), stated.quote)
        if not fact or fact.fingerprint in self._said or fact.fingerprint in self._in_notes:
            return None
        self._said.add(fact.fingerprint)
        old = self._kept.get(stated.replaces.strip())
        if (
            not old
            or old.kind != "fact"
            or not (old.topic == topic or overlap(old.text, fact.text))
        ):
            return fact
        if _is_newer(old, fact):
            return None
        del self._kept[old.id]
        return fact.model_copy(update={"replaces": old.id, "topic": old.topic})

    def _preference(self, preference: Preference) -> Fact | None:
        name = slugify(clean(preference.name, 40))
        names = {slugify(key): key for key in self._store.profile.identity().preferences}
        key = names[name] if "." not in names.get(name, ".") else name.replace("-", "_")
        fact = self._quoted_record(
            "preference", key, clean(preference.value, 200), preference.quote
        )
        if not fact or not fact.text or {fact.fingerprint, name} & self._said:
            return None
        self._said.add(name)  # An answer may set each name only once.
        return self._in_profile(fact)

    def _in_profile(self, fact: Fact) -> Fact | None:
        """Link a profile fact to the value that it replaces, so that forgetting can restore it."""
        current = self._store.facts.files.profile_value(fact)
        same = (f for f in self._kept.values() if (f.kind, f.topic) == (fact.kind, fact.topic))
        old = max(same, key=lambda f: f.formed_at or self._now, default=None)
        if current == fact.text or (old and _is_newer(old, fact)):
            return None
        if old and old.text == current:
            return fact.model_copy(update={"replaces": old.id, "previous": old.previous})
        return fact.model_copy(update={"previous": current})

    def _quoted_record(self, kind: str, topic: str, text: str, quote: str) -> Fact | None:
        source = find_quote(quote, self._chunk)
        claim = text if kind == "fact" else f"{topic} {text}"
        # A real quotation must not carry in a claim that has nothing to do with it.
        if not source or not overlap(claim, " ".join(source.sentences)):
            self.unfounded += 1
            return None
        prints = [fingerprint(sentence) for sentence in source.sentences]
        if " ".join(prints) in self._quoted:
            return None
        evidence = {"quote": plain_line(source.quote, 400), "sources": prints}
        known_as = {"fingerprint": fingerprint(claim), "state": self._state}
        return self._record(kind, topic, text, source.turn, **evidence, **known_as)

    def _record(self, kind: str, topic: str, text: str, turn: Exchange, **more: Any) -> Fact:
        fields = {
            "id": os.urandom(4).hex(),
            "kind": kind,
            "state": "pending",
            "topic": topic,
            "text": text,
            "session": self._session.id,
            "message": turn.position,
            "project": str(self._store.project_dir),
            "model": self._model,
            "said_at": turn.at,
            "formed_at": self._now,
        }
        return Fact.model_validate(fields | more)

    @cached_property
    def _topics(self) -> dict[str, str]:
        return {slugify(name): name for name in self._store.notes.topics()}

    @cached_property
    def _in_notes(self) -> set[str]:
        """Return what is already written in the notes."""
        return {fingerprint(line) for line in self._note_lines()}

    def _note_lines(self) -> Iterator[str]:
        for topic in self._topics.values():
            with self._store.warn_on_failure():
                yield from self._store.notes.topic(topic).read().splitlines()


def _runs(text: str) -> set[tuple[str, ...]]:
    words = [word[0] for word in written_words(text.casefold())]
    return {tuple(words[i : i + _ECHO_WORDS]) for i in range(len(words) - _ECHO_WORDS + 1)}


def _is_newer(old: Fact, new: Fact) -> bool:
    """Return True if one fact was said after another, so that old history cannot overrule it."""
    return bool(old.said_at and new.said_at and old.said_at > new.said_at)
