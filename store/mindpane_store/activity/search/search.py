"""Search every session and note."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from mindpane_store.activity.catalog.catalog import Catalog
from mindpane_store.activity.catalog.filters import HERE, Filters
from mindpane_store.activity.catalog.listing import Listing
from mindpane_store.activity.catalog.reader import exceeds
from mindpane_store.activity.search import ranking, snippets
from mindpane_store.activity.search.documents import Text
from mindpane_store.activity.search.hit import Hit
from mindpane_store.activity.search.index import Index
from mindpane_store.activity.search.index_writer import IndexWriter
from mindpane_store.activity.search.request import Request, Term, When, parse, seconds
from mindpane_store.activity.search.shard import failures
from mindpane_store.activity.sources.sharing import redacted_title
from mindpane_store.activity.sources.sources import Sources
from mindpane_store.files.progress import Progress
from mindpane_store.limits import MEBIBYTE
from mindpane_store.model.sessions.summary import OWN_SOURCE, NoteSummary, Summary

if TYPE_CHECKING:
    from mindpane_store.activity.search.recall.candidates import Skip
    from mindpane_store.activity.search.recall.passages import Passage
    from mindpane_store.activity.search.server_calls import Calls

Result = TypeVar("Result")

# In entries and in bytes.
_QUICK_TO_INDEX = 200, 16 * MEBIBYTE
_QUICK_TO_READ = 500, 128 * MEBIBYTE
_QUICK_SECONDS = 1.0
_EVERY_MATCH = 1 << 30
_MOST_MAKERS = 1000
_FEW = 1000  # Sessions and notes.


class _Found(NamedTuple):
    """`first` is the place of the first message in the document that matched."""

    summary: Summary
    match: ranking.Match | None = None
    first: int = 0

    def text(self) -> Text:
        return Text.stored(self.match.searcher, self.match.address) if self.match else Text.of([])


class Search:
    """Queries the index. `survey` lists projects' instruction files, and says if any is new."""

    def __init__(
        self, catalog: Catalog, sources: Sources, project: str, survey: Callable[[list[str]], bool]
    ) -> None:
        self._project, self._survey = project, survey
        self._catalog, self._sources, self._database = catalog, sources, catalog.database
        self._index = Index(self._database)
        self._writer = IndexWriter(catalog, self._index)
        self._lock = threading.Lock()
        self._refreshed_at: int | None = None  # The database's generation.

    def refresh(self, progress: Progress | None = None, *, anew: bool = False) -> None:
        """Index what has changed; with `anew`, everything."""
        if anew:
            self._database.clear()
        self._database.recovering(lambda: self._refresh(progress))

    def refresh_if_quick(self) -> bool:
        """Refresh the index if little has changed, and return whether it did."""
        return self._database.recovering(lambda: self._refresh(only_if_quick=True))

    def purge(self) -> None:
        """Remove from the cache every byte of the sessions and notes that are gone."""

        def work() -> None:
            with self._lock:
                self._catalog.tracker.scan()
                self._writer.purge()

        if self._database.root.exists():
            self._database.recovering(work)

    def query(
        self,
        text: str,
        limit: int = 20,
        *,
        shared_only: bool = False,
        personal: bool = False,
        offset: int = 0,
        source: str | None = None,
        project: str | None = None,
        model: str | None = None,
        after: When | None = None,
        before: When | None = None,
        archived: bool | None = None,
        refresh: bool = True,
    ) -> list[Hit]:
        """Return one hit for each matching session or note, best first; with no words, the newest.

        `shared_only` is for models and API clients: it keeps to `sources.scope(personal=...)`.
        Without `refresh`, the files are taken to be as they were at the last refresh, which suits
        a query for each keystroke.
        """
        start, end = (None if t is None else seconds(t) for t in (after, before))
        scope = self._sources.scope(personal=personal) if shared_only else None
        request = parse(text, Filters(source, project, model, start, end, archived, scope=scope))
        page = max(0, offset), max(0, limit)
        if request.commit:
            return self._catalog.ask(lambda rows: self._makers(rows, request))[page[0] : sum(page)]
        return self._ask(lambda listing: self._hits(listing, request, *page), refresh=refresh)

    def recall(
        self,
        question: str,
        budget: int = 8000,
        *,
        shared_only: bool = False,
        personal: bool = False,
        refresh: bool = True,
        skip: Skip | None = None,
    ) -> list[Passage]:
        """Return the passages that answer a question, best first, within `budget` characters.

        Without `refresh` it never waits for a large build. `skip` is asked of each message.
        """
        from mindpane_store.activity.search.recall.recall import recall

        scope = self._sources.scope(personal=personal) if shared_only else None
        request = parse(question, Filters(scope=scope, with_instructions=not shared_only))
        return self._ask(
            lambda listing: recall(self._index, listing, request, budget, self._project, skip),
            refresh=refresh,
            only_if_quick=not refresh,
        )

    def server_calls(self, servers: Mapping[str, Collection[str]]) -> Calls | None:
        """Count the calls to each MCP server, or return None while much is not yet indexed."""
        from mindpane_store.activity.search.server_calls import server_calls

        if not self.refresh_if_quick():
            return None
        return self._ask(lambda rows: server_calls(self._index, rows, servers), refresh=False)

    def _makers(self, listing: Listing, request: Request) -> list[Hit]:
        """Return the sessions that made the request's commit, and that match its other terms."""
        from mindpane_store.activity.authorship.authorship import Authorship

        (authorship := Authorship(self._catalog, Path(self._project))).refresh()
        makers = authorship.makers(listing, request.commit, request.filters)
        if makers and request.terms:
            matching = self._ask(
                lambda rows: {one.summary.id for one in self._found(rows, request, _MOST_MAKERS)},
                refresh=True,
            )
            makers = [(row, maker) for row, maker in makers if row.id in matching]
        return [
            _hit(_Found(row), request)._replace(snippet=maker.words, position=maker.place)
            for row, maker in makers
        ]

    def _ask(
        self, question: Callable[[Listing], Result], *, refresh: bool, only_if_quick: bool = False
    ) -> Result:
        def work() -> Result:
            if refresh or self._refreshed_at != self._database.generation:
                self._refresh(only_if_quick=only_if_quick)
            listing = self._catalog.listing()
            self._index.unmap_one()
            # No writer can change the record, or remove a shard, between two steps of the query.
            with self._database.transaction(writes=False), failures(UnicodeError):
                return question(listing)

        return self._database.recovering(work)

    def _refresh(self, progress: Progress | None = None, *, only_if_quick: bool = False) -> bool:
        if not self._lock.acquire(timeout=_QUICK_SECONDS if only_if_quick else -1):
            return False
        try:
            self._writer.rejoin()
            self._survey([])
            newest = self._database.value("SELECT coalesce(max(key), 0) FROM documents")
            self._catalog.tracker.scan()
            is_whole = not (only_if_quick and exceeds(self._writer.backlog(), *_QUICK_TO_INDEX))
            if is_whole:
                self._writer.update(progress)
            else:
                self._writer.update_notes()
            if is_whole or not exceeds(self._catalog.unread(), *_QUICK_TO_READ):
                self._catalog.describe(progress)
            met = self._database.rows("SELECT DISTINCT project FROM sessions WHERE key > ?", newest)
            if is_whole and met and self._survey([project for (project,) in met]):
                self._catalog.tracker.scan()
                self._writer.update_notes()
            self._refreshed_at = self._catalog.tracker.generation
            return is_whole
        finally:
            self._lock.release()

    def _hits(self, listing: Listing, request: Request, offset: int, limit: int) -> list[Hit]:
        """Return a page of hits. Typos are allowed only if nothing matches as typed."""
        if not (request.text or request.terms):
            rows = listing.sessions(request.filters, limit, offset)
            return [_hit(_Found(row), request) for row in rows]
        misspelt = [term._replace(has_typo=term.allows_typo) for term in request.terms]
        for terms in filter(None, dict.fromkeys((tuple(request.terms), tuple(misspelt)))):
            request = request._replace(terms=list(terms))
            if found := list(islice(self._found(listing, request, offset + limit), offset + limit)):
                return [_hit(one, request) for one in found[offset:]]
        return []

    def _found(self, listing: Listing, request: Request, wanted: int) -> Iterator[_Found]:
        page = 2 * wanted + 1 if request.text else _EVERY_MATCH
        only = None
        # Otherwise a small project's matches would be picked from those of all the others.
        if request.filters.project == HERE and len(keys := listing.keys_here(_FEW)) < _FEW:
            only = self._index.documents_of(keys)
        matches = ranking.matches(self._index, request.terms, page, only)
        if not request.text:
            every = {match.document: match for match in matches}
            matches = (every[document] for document in self._index.newest_first(every))
        seen: set[int] = set()
        for key, row in listing.renamed(request.filters).items():
            title = row.title if request.filters.scope is None else redacted_title(row.title)
            if all(not term.is_filter and snippets.occurs(term, title) for term in request.terms):
                seen.add(key)
                yield _Found(row)
        while batch := list(islice(matches, wanted)):
            # The index also holds other projects, and what sessions no longer say.
            live = self._index.live(match.document for match in batch)
            summaries = listing.summaries([key for key, _ in live.values()], request.filters)
            for match in (match for match in batch if match.document in live):
                key, first = live[match.document]
                if key in summaries and key not in seen:
                    found = _Found(summaries[key], match, first)
                    if request.filters.scope is None or _may_share(found, request):
                        seen.add(key)
                        yield found
            wanted = min(2 * wanted, 4096)


def _shows(term: Term, title: str, text: Text) -> bool:
    calls = list(chain(*text.calls()))
    if term.is_filter:
        return any(snippets.passes(call, term) for call in calls)
    return snippets.occurs(term, "\n".join([title, text.messages, *(c.text for c in calls)]))


def _may_share(found: _Found, request: Request) -> bool:
    """Return False if a term matches only inside a secret, which queries could spell out."""
    title, text = found.summary.title, found.text()
    safe = redacted_title(title), text.redacted()
    unseen = [term for term in request.terms if not _shows(term, *safe)]
    if found.summary.source == OWN_SOURCE:  # Its terms may lie in another part of a long session.
        return not any(_shows(term, title, text) for term in unseen)
    return not unseen


def _hit(found: _Found, request: Request) -> Hit:
    summary, text = found.summary, found.text()
    if request.filters.scope is not None:
        summary, text = summary._replace(title=redacted_title(summary.title)), text.redacted()
    shown, highlights, message = snippets.best(text, request.terms)
    kind, title = "note" if isinstance(summary, NoteSummary) else "session", summary.title
    marks = highlights, snippets.highlights(title, request.terms)
    return Hit(
        kind, summary.id, title, summary.source, shown, *marks, found.first + message, summary
    )
