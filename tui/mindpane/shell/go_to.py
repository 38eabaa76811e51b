"""One fuzzy list of commands, sessions, files, projects and servers."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.content import Content, Span
from textual.events import Mount
from textual.widgets import Input

from mindpane.commands import COMMANDS
from mindpane.panes.chat.pane import ChatPane
from mindpane.presentation.formatting import age
from mindpane.presentation.fuzzy import score
from mindpane.presentation.instructions import brief_place
from mindpane.presentation.sanitize import one_line
from mindpane.runtime.workers import in_worker, reporting_errors
from mindpane.shell.suggestions import projects, why_disabled
from mindpane.widgets.dialogs import Dialog
from mindpane.widgets.rows import FilterBox, ListRow, RowList
from mindpane.widgets.text import MUTED
from mindpane_store import Store
from mindpane_store.activity.catalog.filters import Filters
from mindpane_store.agents.registry import installed, require_instructions

_LATEST_SESSIONS, _LATEST_AT_FIRST, _MOST_SHOWN = 5000, 5, 200


class Destination(NamedTuple):
    """One entry of the list. Typing is matched against `name` and `about`."""

    kind: str
    name: str
    about: str
    command: str
    when: str = ""
    spans: Sequence[tuple[int, int]] = ()

    @property
    def text(self) -> str:
        return f"{one_line(self.name, 120)}  {one_line(self.about)}"


def _commands(chat: ChatPane) -> Iterator[Destination]:
    for name, command in COMMANDS.items():
        about = why_disabled(name, chat) or command.title
        yield Destination("command", f"/{name}", about, f"/{name}")


def _sessions(store: Store) -> Iterator[Destination]:
    """Yield the sessions that are catalogued already, without waiting for a new source."""
    store.search.refresh_if_quick()
    for row in store.catalog.listing().sessions(Filters(archived=False), _LATEST_SESSIONS):
        about = f"{row.source} {row.project.rpartition('/')[2]}"
        yield Destination("session", row.title, about, f"/resume {row.id}", age(row.updated_at))


def _files(store: Store) -> Iterator[Destination]:
    for file in store.instructions.known_files():
        owner = file.project.rpartition("/")[2] if file.project else "yours"
        yield Destination(
            "file", brief_place(file.path, file.project), owner, f"/memory {file.path}"
        )


def _projects(store: Store) -> Iterator[Destination]:
    for project in projects(store):
        yield Destination("project", project.label, project.detail, f"/project {project.text}")


def _agents(store: Store) -> Iterator[Destination]:
    for kind in installed():
        yield Destination(
            "agent", require_instructions(kind).title, "what it loads", f"/context {kind}"
        )


def _servers(store: Store) -> Iterator[Destination]:
    having: dict[str, dict[str, None]] = {}
    for definition in store.agent_servers.list():
        having.setdefault(definition.server.name, {})[definition.agent] = None
    for name, agents in having.items():
        yield Destination("server", name, " ".join(agents), f"/mcp {name}")


_READERS = _sessions, _servers, _agents, _projects, _files


def _matching(places: Sequence[Destination], query: str) -> list[Destination]:
    """Return the matching entries: matches in the name first, then by kind, then the newest."""
    if not query:
        latest = [place for place in places if place.kind == "session"][:_LATEST_AT_FIRST]
        return [*latest, *(place for place in places if place.kind == "command")]
    ranked = []
    for one in places:
        if found := score(query, one.text):
            in_name = score(query, one.name)
            rank = found[0] + (in_name[0] if in_name else 0), one.kind != "session"
            ranked.append((rank, one._replace(spans=found[1])))
    ranked.sort(key=lambda pair: pair[0], reverse=True)
    search = Destination(
        "search", query, "in the text of every session and note", f"/search {query}"
    )
    return [*(one for _, one in ranked[:_MOST_SHOWN]), search]


def _row(place: Destination) -> ListRow:
    text = place.text
    spans = [Span(len(one_line(place.name, 120)), len(text), MUTED)]
    spans += (Span(start, end, "bold underline $text-accent") for start, end in place.spans)
    kind = Content.styled(place.kind.ljust(9), "$text-primary")
    return ListRow(kind + Content(text, spans), place.when)


class GoTo(Dialog[str]):
    """The dialog. Its answer is the slash command that opens the chosen entry."""

    DEFAULT_CSS = """
    GoTo > Vertical { height: 80%; max-height: 30; padding: 0 1; }
    GoTo RowList { border-top: solid $border-blurred; }
    GoTo RowList > .row-list--cursor { background: $primary 28%; text-style: bold; }
    """
    HINT = "enter Go · esc Cancel"

    def __init__(self, chat: ChatPane) -> None:
        super().__init__("Go to anything")
        self._store, self._places = chat.store, list(_commands(chat))
        self._rows = RowList(_row, lambda place: place.command)
        self._rows.can_focus = False
        self._box = FilterBox(self._rows, "A session, a file, a project, a server or a command")
        self._filtering, self._shown = asyncio.Lock(), ("", 0)

    def compose_body(self) -> ComposeResult:
        yield from (self._box, self._rows)

    @in_worker
    async def on_mount(self, _: Mount) -> None:
        await self._filter()
        for read in _READERS:
            await reporting_errors(self, self._add(partial(read, self._store)))

    async def _add(self, read: Callable[[], Iterator[Destination]]) -> None:
        self._places = self._places + await asyncio.to_thread(list, read())
        await self._filter()

    @in_worker
    async def on_input_changed(self, _: Input.Changed) -> None:
        await self._filter()

    async def _filter(self) -> None:
        """Show the entries that match the query. Keys typed meanwhile share the next pass."""
        async with self._filtering:
            query, places = self._box.value.strip(), self._places
            if (query, len(places)) != self._shown:
                has_moved = query == self._shown[0] and self._rows.cursor > 0
                found = await asyncio.to_thread(_matching, places, query)
                self._rows.set_items(found, keep_cursor=has_moved)
                self._shown = query, len(places)

    async def on_input_submitted(self) -> None:
        await self._filter()
        if self._rows.current:
            self.dismiss(self._rows.current.command)
