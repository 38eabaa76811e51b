"""What the index holds of a session or note: one document, or for a long one, several parts."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import orjson
import tantivy
from tantivy import DocAddress, Document, Filter, Query, Searcher, TextAnalyzerBuilder, Tokenizer

from mindpane_store.activity.catalog.reader import Content
from mindpane_store.activity.search.work import Call
from mindpane_store.text import tokens
from mindpane_store.text.masking import redact
from mindpane_store.text.unicode import well_formed

CHUNK = 32_000  # Characters in a part, more or less.
BETWEEN_MESSAGES = "\x1e"
EVERY_DOCUMENT = "any"  # A tag that they all have.
WITH_WORK = "work"  # The tag of those with calls.
# Thousands of words share their first letter or two, so each such start in a title has a tag.
SHORT, IN_TITLE = (1, 2), "title:"
_STORED = "text", "stamps", "calls", "heading"


def _schema() -> tantivy.Schema:
    fields = tantivy.SchemaBuilder()
    fields.add_integer_field("id", indexed=True, fast=True)
    fields.add_text_field("tag", tokenizer_name="raw", index_option="basic")
    for name in ("title", "body", "work", "commands"):
        fields.add_text_field(name, tokenizer_name="words")
    fields.add_text_field("parts", tokenizer_name="words", index_option="basic")
    # Tantivy stores text a second quicker than bytes for each 100 MB, but must then "index" it.
    for name in _STORED:
        fields.add_text_field(name, stored=True, tokenizer_name="nothing", index_option="basic")
    return fields.build()


SCHEMA = _schema()
ANALYZERS = {
    "words": tokens.analyzer(),
    "nothing": TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.remove_long(0)).build(),
}


# A message or a note's line: its text, role, time and calls. Indexing makes millions.
Item = tuple[str, str, datetime | str | None, Sequence[Call]]


class Text(NamedTuple):
    """Only the last part has the heading, as a log may give its title last.

    `stamps` is JSON with each message's role and time, and `work` with its calls, if any has one.
    """

    messages: str
    stamps: str
    work: str
    heading: str = ""

    @classmethod
    def of(cls, items: list[Item]) -> Text:
        texts, roles, times, calls = zip(*items or [("", "", None, ())], strict=True)
        work = _json(calls) if any(calls) else ""
        return cls(BETWEEN_MESSAGES.join(texts), _json((roles, times)), work)

    @classmethod
    def stored(cls, searcher: Searcher, address: DocAddress) -> Text:
        document = searcher.doc(address)
        return cls(*(document[name][0] for name in _STORED))

    def calls(self) -> list[list[Call]]:
        """For each message; or nothing, if none made any."""
        return [[*map(Call._make, calls)] for calls in orjson.loads(self.work or "[]")]

    def items(self) -> list[Item]:
        texts = self.messages.split(BETWEEN_MESSAGES)
        roles, times = orjson.loads(self.stamps)
        return list(zip(texts, roles, times, self.calls() or repeat(()), strict=False))

    def redacted(self) -> Text:
        return _redacted(self)

    def document(self, document_id: int) -> Document:
        try:
            return self._document(document_id)
        except UnicodeEncodeError:  # Half a surrogate pair, from a source that let it through.
            return Text(*map(well_formed, self))._document(document_id)

    def _document(self, document_id: int) -> Document:
        document = Document()
        document.add_integer("id", document_id)
        document.add_text("tag", EVERY_DOCUMENT)
        for name, value in zip(_STORED, self, strict=True):
            document.add_text(name, value)
        body, parts = tokens.words_and_parts(self.messages)
        document.add_text("body", body)
        document.add_text("parts", parts)
        title = " ".join(tokens.words_and_parts(tokens.composed(self.heading)))
        document.add_text("title", title)
        for start in {word[:size] for word in title.split() for size in SHORT}:
            document.add_text("tag", IN_TITLE + start)
        if self.work:
            _add_work(document, list(chain(*self.calls())))
        return document


def _add_work(document: Document, calls: list[Call]) -> None:
    work = tokens.composed("\n".join(call.text for call in calls))
    document.add_text("work", " ".join(tokens.words_and_parts(work)))
    for command in {call.command for call in calls}:
        document.add_text("commands", tokens.words_and_parts(tokens.composed(command))[0])
    for tag in {WITH_WORK, *(tag for call in calls for tag in call.tags())}:
        document.add_text("tag", tag)


@lru_cache(maxsize=64)
def _redacted(text: Text) -> Text:
    messages = BETWEEN_MESSAGES.join(map(redact, text.messages.split(BETWEEN_MESSAGES)))
    work = [[call.redacted() for call in calls] for calls in text.calls()]
    return text._replace(messages=messages, work=_json(work) if work else "")


def _json(value: object) -> str:
    def plain(other: Any) -> object:
        return list(other) if isinstance(other, Call) else str(other)

    try:
        return orjson.dumps(value, default=plain).decode()
    except orjson.JSONEncodeError:  # Half a surrogate pair.
        return well_formed(json.dumps(value, default=str, ensure_ascii=False))


def with_ids(ids: Iterable[int]) -> Query:
    return Query.term_set_query(SCHEMA, "id", list(ids))


def items_of(content: Content) -> Iterator[list[Item]]:
    for batch in content.batches:
        yield [
            (
                tokens.composed(m.content).replace(BETWEEN_MESSAGES, " "),
                m.role,
                m.timestamp,
                [Call.of(call, content.project) for call in m.tool_calls] if m.tool_calls else (),
            )
            for m in batch
        ]


def chunks(batches: Iterable[list[Item]], first: int) -> Iterator[tuple[int, Text, bool]]:
    """The place of each chunk's first message, its text, and whether it is the last."""
    held: list[Item] = []
    size = 0
    for batch in batches:
        lengths = [len(text) + 1 + (_length(calls) if calls else 0) for text, _, _, calls in batch]
        if size + sum(lengths) <= CHUNK:
            held, size = held + batch, size + sum(lengths)
            continue
        for (text, role, time, calls), length in zip(batch, lengths, strict=True):
            if held and size + length > CHUNK:
                yield first, Text.of(held), False
                held, first, size = [], first + len(held), 0
            start = 0
            while len(text) - start > 2 * CHUNK:
                piece = text[start : (start := _cut(text, start))]
                yield first, Text.of([(piece, role, time, ())]), False
            held.append((text[start:], role, time, calls))
            size += length - start
    yield first, Text.of(held), True


def _length(calls: Sequence[Call]) -> int:
    return sum(len(call.command) + len(call.output) for call in calls)


def _cut(text: str, start: int) -> int:
    """Where to end a piece of a long message: not in a word, nor where redaction would miss."""
    low, high = start + CHUNK // 2, start + CHUNK
    places = (text.rfind(mark, low, high) for mark in ("-----BEGIN ", "\n", " "))
    return next((place for place in places if place > 0), high)
