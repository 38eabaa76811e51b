"""Turn a session or note into documents for the index: one, or several parts if it is long."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain, repeat
from typing import Any, NamedTuple

import orjson
import tantivy
from tantivy import DocAddress, Document, Filter, Query, Searcher, TextAnalyzerBuilder, Tokenizer

from mindpane_store.activity.catalog.table import Entry, Row, Table
from mindpane_store.activity.catalog.tables.sessions import title_of
from mindpane_store.activity.search.work import Call
from mindpane_store.model.sessions.message import Message
from mindpane_store.model.sessions.source import Transcript
from mindpane_store.model.sessions.transcript import Tally
from mindpane_store.state.memory.note_files import NoteFiles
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
Fields = list[tuple[str, str]]


class Text(NamedTuple):
    """The stored text of one part. Only the last has the heading, as a title may come last.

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
        """Return each message's calls, or an empty list if no message made any."""
        return [[*map(Call._make, calls)] for calls in orjson.loads(self.work or "[]")]

    def items(self) -> list[Item]:
        texts = self.messages.split(BETWEEN_MESSAGES)
        roles, times = orjson.loads(self.stamps)
        return list(zip(texts, roles, times, self.calls() or repeat(()), strict=False))

    def redacted(self) -> Text:
        return _redacted(self)

    def fields(self, calls: Iterable[Call] | None = None) -> Fields:
        """Return the words and tags that find this text. Passing its `calls` saves parsing them."""
        body, parts = tokens.words_and_parts(self.messages)
        title = " ".join(tokens.words_and_parts(tokens.composed(self.heading)))
        tags = {IN_TITLE + word[:size] for word in title.split() for size in SHORT}
        fields = [("body", body), ("parts", parts), ("title", title)]
        if calls := list(chain(*self.calls()) if calls is None else calls):
            work = tokens.composed("\n".join(call.text for call in calls))
            fields.append(("work", " ".join(tokens.words_and_parts(work))))
            for command in {call.command for call in calls if call.command}:
                fields.append(("commands", tokens.words_and_parts(tokens.composed(command))[0]))
            tags.update([WITH_WORK], *(call.tags() for call in calls))
        return [*fields, *(("tag", tag) for tag in (EVERY_DOCUMENT, *tags))]

    def document(self, document_id: int, fields: Fields) -> Document:
        document = Document()
        document.add_integer("id", document_id)
        for name, value in (*zip(_STORED, self, strict=True), *fields):
            try:
                document.add_text(name, value)
            except UnicodeEncodeError:  # Half a surrogate pair, from a source that let it through.
                document.add_text(name, well_formed(value))
        return document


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


class Documents(Table):
    """A row is a part of an entry: the place of its first message, its `Text` and its fields.

    `IndexWriter` saves the rows.
    """

    name = "documents"
    takes_notes = is_streamed = True
    rows_in_a_piece = 16

    def __init__(self, entry: Entry, transcript: Transcript, tally: Tally) -> None:
        super().__init__(entry, transcript, tally)
        self._parts = Parts(transcript.start)

    def rows(self, place: int, messages: list[Message]) -> Iterator[Row]:
        project = self.transcript.project
        return self._parts.add(
            (
                tokens.composed(well_formed(m.content)).replace(BETWEEN_MESSAGES, " "),
                m.role,
                m.timestamp,
                [Call.of(call, project) for call in m.tool_calls] if m.tool_calls else (),
            )
            for m in messages
        )

    def last_rows(self) -> Iterator[Row]:
        heading = title_of(self.transcript, self.tally)
        if isinstance(self.entry.origin.source, NoteFiles):  # It is also found by its file's name.
            heading = well_formed(f"{heading} {os.path.basename(self.entry.address)[:-3]}")
        yield self._parts.close(heading)


class Parts:
    """Splits a run of messages into rows of `Documents`, each of about `CHUNK` characters."""

    def __init__(self, first: int) -> None:
        self._first, self._size = first, 0
        self._held: list[Item] = []

    def add(self, items: Iterable[Item]) -> Iterator[Row]:
        """Take the next messages, and yield the parts that they fill."""
        for text, role, time, calls in items:
            length = len(text) + 1 + (_length(calls) if calls else 0)
            if self._held and self._size + length > CHUNK:
                yield self.close()
            start = 0
            while len(text) - start > 2 * CHUNK:
                piece = Text.of([(text[start : (start := _cut(text, start))], role, time, ())])
                yield self._first, piece, piece.fields()
            self._held.append((text[start:], role, time, calls))
            self._size += length - start

    def close(self, heading: str = "") -> Row:
        """Return the part that is being filled, and start the next."""
        held, first = self._held, self._first
        self._held, self._first, self._size = [], first + len(held), 0
        text = Text.of(held)._replace(heading=heading)
        try:
            return first, text, text.fields(call for item in held for call in item[3])
        except UnicodeEncodeError:  # Half a surrogate pair in a call. `text` has none.
            return first, text, text.fields()


def _length(calls: Sequence[Call]) -> int:
    return sum(len(call.command) + len(call.output) + len(call.written) for call in calls)


def _cut(text: str, start: int) -> int:
    """Return where to cut a long message: not in a word, nor where masking would miss a key."""
    low, high = start + CHUNK // 2, start + CHUNK
    places = (text.rfind(mark, low, high) for mark in ("-----BEGIN ", "\n", " "))
    return next((place for place in places if place > 0), high)
