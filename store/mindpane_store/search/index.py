"""The Tantivy index. It knows files only by version, and is its own record of which it holds.

A file is one or more documents of about `CHUNK` characters. Its last has the title, and marks
the file as whole.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import tantivy
from tantivy import Document, Occur, Query

from mindpane_store.errors import StoreError
from mindpane_store.files import disk
from mindpane_store.limits import MEBIBYTE
from mindpane_store.search import words
from mindpane_store.sessions import cache

CHUNK = 32_000
BETWEEN_MESSAGES = "\x1e"
# Tantivy queues documents without limit in bytes, so this bounds memory. It also bounds the
# work that an interruption loses.
_COMMIT_EVERY = 96 * MEBIBYTE
_HEAP = 128 * MEBIBYTE


class IndexFailure(StoreError):
    """Tantivy could not do it: the index is damaged or gone, or the disk refused."""


@contextmanager
def failures(*also: type[Exception]) -> Iterator[None]:
    """Tantivy raises a bare `ValueError`, or a panic, which is no `Exception`."""
    try:
        yield
    except BaseException as error:
        is_tantivys = type(error) is ValueError or type(error).__name__ == "PanicException"
        if not (is_tantivys or isinstance(error, also)):
            raise
        fix = "Run `mindpane search --rebuild`."
        raise IndexFailure(f"the search index failed: {error}", fix) from error


def _schema() -> tantivy.Schema:
    fields = tantivy.SchemaBuilder()
    fields.add_integer_field("version", indexed=True, fast=True)
    fields.add_text_field("tag", tokenizer_name="raw", index_option="basic")
    fields.add_text_field("title", tokenizer_name="words")
    fields.add_text_field("body", tokenizer_name="words")
    fields.add_text_field("parts", tokenizer_name="words", index_option="basic")
    fields.add_integer_field("first", stored=True)
    fields.add_bytes_field("text", stored=True)
    return fields.build()


SCHEMA = _schema()
ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
    .filter(tantivy.Filter.remove_long(words.LONGEST_WORD))
    .filter(tantivy.Filter.lowercase())
    .build()
)


def index_dir(cache_dir: Path) -> Path:
    return cache_dir / f"index-{cache.VERSION}"


def tagged(*tags: str) -> Query:
    return Query.term_set_query(SCHEMA, "tag", tags)


def tag(project: str, is_last: bool) -> str:
    """A project's files are only looked at, and cleared away, when it is the current project."""
    return f"{'last' if is_last else 'more'} {project!a}"


class Index:
    """With no directory it is held in memory."""

    def __init__(self, directory: Path | None) -> None:
        with failures(OSError, ValueError):
            if directory:
                _check_untouched(directory)
            self._index = tantivy.Index(SCHEMA, str(directory) if directory else None)
            self._index.register_tokenizer("words", ANALYZER)
            self._index.config_reader("manual")
            self.searcher = self._index.searcher()

    def versions(self, query: Query) -> set[int]:
        with failures():
            limit = self.searcher.num_docs or 1
            hits = self.searcher.search(query, limit, count=False, order_by_field="version").hits
        return {version for version, _ in hits}

    def whole(self, project: str) -> set[int]:
        return self.versions(tagged(tag("", True), tag(project, True)))

    def long(self, project: str) -> set[int]:
        """Files of several documents, including any that were left half done."""
        return self.versions(tagged(tag("", False), tag(project, False)))

    @contextmanager
    def writing(self, files: int) -> Iterator[Writer]:
        with failures():
            threads = min(4, os.cpu_count() or 1) if files > 100 else 1
            writer = self._index.writer(_HEAP, threads)
            try:
                yield Writer(writer)
            finally:
                try:
                    writer.commit()
                finally:
                    writer.wait_merging_threads()
            self._index.reload()
            self.searcher = self._index.searcher()


class Writer:
    def __init__(self, writer: tantivy.IndexWriter) -> None:
        self._writer, self._uncommitted = writer, 0

    def delete(self, versions: Iterable[int]) -> None:
        if doomed := list(versions):
            self._writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "version", doomed))

    def add(
        self, version: int, project: str, texts: Iterable[str], title: Callable[[], str]
    ) -> None:
        """`title` is called once `texts` is used up, as a log may give its title last."""
        for first, text, is_last in _chunks(texts):
            text, document = words.composed(text), Document()
            body = words.folded(text)
            document.add_integer("version", version)
            document.add_text("tag", tag(project, is_last))
            document.add_integer("first", first)
            document.add_bytes("text", text.encode(errors="replace"))
            document.add_text("body", body)
            document.add_text("parts", words.identifier_parts(body))
            if is_last:
                heading = words.folded(words.composed(title()))
                document.add_text("title", f"{heading} {words.identifier_parts(heading)}")
            self._writer.add_document(document)
            self._uncommitted += len(text)
            if self._uncommitted > _COMMIT_EVERY:
                self._writer.commit()
                self._uncommitted = 0


def all_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _chunks(texts: Iterable[str]) -> Iterator[tuple[int, str, bool]]:
    """The number of each chunk's first message, its text, and whether it is the last."""
    held: list[str] = []
    first = size = 0
    for number, text in enumerate(texts):
        if held and size + len(text) > CHUNK:
            yield first, BETWEEN_MESSAGES.join(held), False
            held, first, size = [], number, 0
        text, start = text.replace(BETWEEN_MESSAGES, " "), 0
        while len(text) - start > 2 * CHUNK:
            end = _cut(text, start)
            yield number, text[start:end], False
            start = end
        held.append(text[start:])
        size += len(text) - start + 1
    yield first, BETWEEN_MESSAGES.join(held), True


def _cut(text: str, start: int) -> int:
    """Where to end a piece of a long message: not in a word, nor where redaction would miss."""
    low, high = start + CHUNK // 2, start + CHUNK
    places = (text.rfind(mark, low, high) for mark in ("-----BEGIN ", "\n", " "))
    return next((place for place in places if place > 0), high)


def _check_untouched(directory: Path) -> None:
    """Tantivy checks no checksum as it reads. But segments never change, so none may be newer."""
    meta = directory / "meta.json"
    before, data = disk.signature(meta), meta.read_bytes() if meta.exists() else None
    if before is None or data is None:
        return
    try:
        segments = {s["segment_id"].replace("-", "") for s in json.loads(data)["segments"]}
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("meta.json is damaged") from error
    for name in os.listdir(directory):
        if name.partition(".")[0] in segments and not name.endswith(".del"):
            found = disk.signature(directory / name)
            if found and found[0] > before[0] and disk.signature(meta) == before:
                raise ValueError(f"{name} was changed")
