"""Add, share and remove other agents' history."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from textual import on
from textual.app import ComposeResult

from mindpane.panes.base import Pane, on_selected
from mindpane.presentation.formatting import counted, dotted, short_path
from mindpane.presentation.keeping import keeping_note
from mindpane.runtime.keys import action
from mindpane.runtime.messages import RunCommand
from mindpane.runtime.services import Services
from mindpane.widgets.dialogs import Choice, ask_text, choose
from mindpane.widgets.progress import ProgressLine
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line, plain
from mindpane_store.activity.sources.grants import Source
from mindpane_store.activity.sources.sources import Status
from mindpane_store.agents.registry import kinds, require_sessions, source_type
from mindpane_store.files.kinds import FileEvent, Kind

_SHARING = (
    "Your chat model, its agents, and API and MCP clients will be able to search and read the "
    "sessions of the project that they work in. With All projects, an agent that works for one "
    "client can read your sessions for any other.\n\nKeys and tokens are redacted where their "
    "shape gives them away. Other secrets get through."
)


class SourceEntry(NamedTuple):
    """A source's folder, or a kind that has none. `status` is set once the folder is read."""

    kind: str
    source: Source | None
    is_added: bool
    status: Status | None = None

    @property
    def key(self) -> str:
        return f"{self.kind} {self.source.path if self.source else ''}"


class SourcesPane(Pane):
    DEFAULT_CSS = "SourcesPane > #advice { height: 3; }"  # So that the list keeps its size.
    WATCHES = frozenset({Kind.SESSIONS})
    BINDINGS = [
        action("open", "Add or browse"),
        action("edit", "Add a folder"),
        action("share"),
        action("unshare"),
        action("keep"),
        action("delete", "Remove"),
        action("view", "Absent agents"),
    ]
    ASKS = {"delete": "Stop reading {}? Its files stay."}
    WHY_NOT = {
        **dict.fromkeys(("share", "unshare", "delete"), "It is not added yet. Enter adds it."),
        "keep": "It takes an added source that has a file for each session.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self.rows = RowList[SourceEntry](_row, lambda entry: entry.key, classes="box")
        self._advice, self._work = Label(id="advice", classes="caption"), ProgressLine()
        self.rows.empty = (
            "No agent's history was found. Press w to list the kinds that you can add."
        )
        self._shows_absent = False

    @property
    def subject(self) -> str:
        return source_type(self.rows.current.kind).title if self.rows.current else ""

    def compose(self) -> ComposeResult:
        self.rows.border_title = "Sources"
        text = "Other agents' history. It is read only once you add it."
        yield from (Label(text, classes="caption"), self.rows, self._work, self._advice)

    async def reload(self, changes: set[FileEvent]) -> None:
        sources, known = self.store.sources, [e.status for e in self.rows.items if e.status]

        def entries(statuses: Iterable[Status]) -> list[SourceEntry]:
            read = {status.source[:2]: status for status in statuses}
            added = [SourceEntry(s.kind, s, True, read.get(s[:2])) for s in sources.list()]
            found = added + [SourceEntry(s.kind, s, False) for s in sources.detected()]
            found.sort(key=lambda entry: entry.key)
            present = {entry.kind for entry in found}
            return found + [SourceEntry(k, None, False) for k in kinds() if k not in present]

        self._show(await asyncio.to_thread(entries, known))  # Counting may take seconds.
        self._show(await asyncio.to_thread(entries, sources.status()))

    def _show(self, entries: list[SourceEntry]) -> None:
        shown = [entry for entry in entries if entry.source or self._shows_absent]
        hidden = counted(len(entries) - len(shown), "absent agent")
        self.rows.border_subtitle = "" if self._shows_absent else f"{hidden} not shown"
        self.rows.set_items(shown)
        self._advise()

    def action_view(self) -> None:
        self._shows_absent = not self._shows_absent
        self.request_reload()

    @on(RowList.Highlighted)
    def _advise(self) -> None:
        self._advice.show(_advice(self.rows.current) if self.rows.current else "")

    def available(self) -> dict[str, object]:
        entry = self.rows.current
        source = entry.source if entry and entry.is_added else None
        return {
            "share": source and not source.shared,
            "unshare": source and source.shared,
            "delete": source,
            "keep": source and source.can_keep_copies,
        }

    @on_selected
    async def action_open(self, entry: SourceEntry) -> None:
        if entry.is_added:
            self.post_message(RunCommand(f"/search source:{entry.kind}"))
        elif entry.source:
            await self._add(entry.kind, str(entry.source.path))
        else:
            self.action_edit()

    @on_selected
    async def action_edit(self, entry: SourceEntry) -> None:
        agent = source_type(entry.kind)
        what = "A file or folder" if agent.may_be_a_file else "A folder"
        if typed := await ask_text(self, f"{what} with the history of {agent.title}", verb="Add"):
            await self._add(entry.kind, typed.strip())

    async def _add(self, kind: str, path: str) -> None:
        was_shared = any(e.kind == kind and e.source and e.source.shared for e in self.rows.items)
        told = "Added. Share it again to let models read all of its folders." if was_shared else ""
        await self.write(self.store.sources.add, kind, path, told=told)
        sources = self.store.sources
        await self._work.run("Copying", sources.keep_copies)
        if told := await asyncio.to_thread(lambda: keeping_note(sources, sources.get(kind))):
            self.notify(told)

    @on_selected
    async def action_share(self, entry: SourceEntry) -> None:
        choices = Choice("confirm", "Share"), Choice("alternative", "All projects")
        if answer := await choose(self, f"Share {self.subject}?", _SHARING, *choices):
            is_wide = answer == "alternative"
            await self.write(lambda: self.store.sources.share(entry.kind, all_projects=is_wide))

    @on_selected
    async def action_unshare(self, entry: SourceEntry) -> None:
        await self.write(self.store.sources.share, entry.kind, False)

    @on_selected
    async def action_keep(self, entry: SourceEntry) -> None:
        source = await asyncio.to_thread(self.store.sources.get, entry.kind)  # The row may be old.
        await self.write(self.store.sources.set_keep_copies, source.kind, not source.keep_copies)
        if source.keep_copies:
            self.notify("No more copies will be made. Those already made stay.")
            return
        count = await self._work.run("Copying", self.store.sources.keep_copies)
        self.notify(f"Made {counted(count, 'copy', 'copies')}. Later changes are copied too.")
        if shared := await asyncio.to_thread(self.store.sources.count_in_databases, source.kind):
            self.notify(
                f"Sessions in its database are not copied ({shared:,}).", severity="warning"
            )

    @on_selected
    async def action_delete(self, entry: SourceEntry) -> None:
        if source := entry.source:
            told = f"Removed {short_path(source.path)}. Its files and any kept copies stay."
            await self.write(self.store.sources.remove, source.kind, source.path, told=told)


def _row(entry: SourceEntry) -> ListRow:
    source, status, title = entry.source, entry.status, source_type(entry.kind).title
    name = f"{'●' if entry.is_added else '○'} {title:<20}"
    if source is None:
        usual = require_sessions(entry.kind).sessions_home.default
        return ListRow(plain(name + usual, MUTED), "not found")
    folder = line(short_path(source.path))
    if not entry.is_added:
        return ListRow(plain(name) + folder, line("found, not added", "$text-accent"))
    if status and status.problems and not status.sessions:
        count = line("cannot be read", "$text-error")
    else:
        count = line(counted(status.sessions, "session") if status else "reading…")
    shared = "shared from all projects" if source.all_projects else "shared"
    flags = dotted(shared if source.shared else "private", source.keep_copies and "keeps copies")
    return ListRow(plain(name, "bold") + folder, count + plain(f" · {flags}", MUTED))


def _advice(entry: SourceEntry) -> str:
    source, status, known = entry.source, entry.status, source_type(entry.kind)
    if not source or not entry.is_added:
        return "Enter adds it." if source else f"Enter asks where {known.title} keeps its history."
    lines: list[str] = []
    if status:
        counts = {
            "Only a copy is left": status.kept_only,
            "Damaged": status.damaged,
            "Unknown records, skipped": status.unknown_records,
        }
        lines += *status.problems[:2], dotted(*(f"{k}: {n:,}" for k, n in counts.items() if n))
    if not source.keep_copies and (days := source.days_until_deleted):
        lines.append(
            f"{known.title} deletes sessions after {days:g} days. Keep copies to hold them."
        )
    return "\n".join(filter(None, lines)) or "Enter lists its sessions."
