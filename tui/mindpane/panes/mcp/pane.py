"""The MCP servers of every agent: their definitions, health, tools and use."""

import asyncio
from collections.abc import Sequence

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical

from mindpane.panes.base import Pane, on_selected, stylesheet
from mindpane.panes.mcp import views
from mindpane.panes.mcp.agents import connect_agent, copy_server
from mindpane.panes.mcp.import_preview import ImportPreview
from mindpane.panes.mcp.server_form import ServerForm
from mindpane.panes.mcp.table import LEGEND, ServerTable
from mindpane.panes.mcp.tool_call import call_by_hand
from mindpane.panes.mcp.views import ServerRow, ServerView, ToolView
from mindpane.presentation.formatting import counted
from mindpane.presentation.wiring import how_to_undo, sentences
from mindpane.runtime.keys import action
from mindpane.runtime.messages import Notice
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Choice, choose
from mindpane.widgets.document import Document, text_blocks
from mindpane.widgets.rows import RowList
from mindpane.widgets.text import line
from mindpane_agent.mcp_client.state import ServerState, Status, remove_server
from mindpane_agent.tools.runner import Permissions
from mindpane_store import NotFoundError, StoreError
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.model.sessions.summary import OWN_SOURCE

_EMPTY = (
    "No MCP servers yet, here or in another agent. A server gives a model tools. Tab here and "
    "press n to add one."
)


class McpPane(Pane):
    DEFAULT_CSS = stylesheet(__file__)
    WATCHES = frozenset({Kind.MCP})
    STACKS_BELOW = 100
    POLL_SECONDS = 0.5  # The configs lie in busy folders, such as home, which no watcher covers.
    BINDINGS = [
        action("open", "Call"),
        action("approve", waits=False),
        action("always", "Always"),
        action("switch"),
        action("test"),
        action("new"),
        action("edit"),
        action("copy", "Copy to", waits=False),
        action("connect", waits=False),
        action("import"),
        action("delete", "Remove"),
        action("reveal"),
    ]
    WHY_NOT = {
        **dict.fromkeys(
            ("test", "edit", "reveal"),
            "Select a server that this agent has, with a sound definition.",
        ),
        **dict.fromkeys(("switch", "delete"), "Select a server that this agent has."),
        **dict.fromkeys(("copy", "connect"), "Select a row of the table first."),
        "open": "Select a tool of one of mindpane's running servers.",
        "always": "Select a tool that is offered to the model.",
        "approve": "Only a server of mindpane's that is new or changed needs it.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services, classes="-empty")
        self._servers = ServerTable()
        self._tools = RowList[ToolView](
            views.tool_row, lambda view: view.spec.name, id="tools", classes="box"
        )
        self._details = Document(id="details", classes="box")
        self._agents = Document(id="overview", classes="box")
        self._agents.border_title, self._agents.can_focus = "Agents", False
        self._table = Vertical(self._servers.header, self._servers, id="table", classes="box")
        self._table.border_title, self._table.border_subtitle = "Servers", LEGEND
        self._shown: object = None
        self._revealed = False
        self._wanted = ""  # A server to put the cursor on, once it is listed.
        self._tested: dict[str, ServerState] = {}
        self._calls: dict[str, dict[str, int]] = {}
        self._configs: object = None

    def compose(self) -> ComposeResult:
        yield self._table
        yield Vertical(self._details, self._tools, self._agents, id="about")

    @property
    def selected(self) -> ServerView | None:
        return self._servers.cell.view

    @in_worker
    async def poll(self) -> None:
        if await asyncio.to_thread(self.store.agent_servers.fingerprint) != self._configs:
            self.request_reload()

    async def reload(self, changes: set[FileEvent]) -> None:
        def read() -> list[ServerRow]:
            self._configs = self.store.agent_servers.fingerprint()
            rows = views.read_rows(self.store, self.services.hub, self._tested, problems.append)
            having = {view.definition.agent for row in rows for view in row.views}
            self._servers.agents = self.store.agent_servers.in_use(having)
            return rows

        problems: list[StoreError] = []
        self._show_rows(rows := await asyncio.to_thread(read))
        agents = self._servers.agents
        blocks = await asyncio.to_thread(views.agent_blocks, self.store, agents, rows)
        self._agents.show(blocks, keep_place=True)
        # A broken file must not look like an empty one.
        self._servers.empty = "\n".join(map(str, problems)) or _EMPTY
        self.post_message(Notice(" ".join(map(str, problems)), "warning", topic="mcp configs"))
        if isinstance(form := self.app.screen, ServerForm):
            form.follow([view.definition for row in rows for view in row.views])
        self._count(rows)

    @in_worker
    async def _count(self, rows: list[ServerRow]) -> None:
        self._calls = await asyncio.to_thread(views.count_calls, self.store, rows)
        self._show_rows(self._servers.items)

    def _show_rows(self, rows: Sequence[ServerRow]) -> None:
        self._servers.set_items([row._replace(calls=self._calls.get(row.name, {})) for row in rows])
        if self._servers.move_to_cell(OWN_SOURCE, self._wanted):
            self._wanted = ""
        self.set_class(not rows, "-empty")
        self._show_server()

    async def enter(self, argument: str) -> None:
        verb, _, kind = argument.partition(" ")
        if verb == "--connect":
            await connect_agent(self, kind or self._servers.cell.agent, ask_which=not kind)
        elif verb == "--test":
            if self._servers.move_to_cell(*kind.partition(" ")[::2]):
                self.action_test()
        elif argument and not self._servers.move_to(argument):
            raise NotFoundError(f"there is no server {argument!r}")

    @property
    def subject(self) -> str:
        row = self._servers.current
        return f"{row.name} in {self._servers.cell.agent}" if row else ""

    def available(self) -> dict[str, object]:
        view, tool = self._servers.cell.view, self._tool()
        is_sound = view and not view.definition.problem
        return {
            **dict.fromkeys(("test", "edit", "reveal"), is_sound),
            "switch": view and (view.is_ours or not tool),
            "copy": self._servers.current and not tool,
            "connect": not tool,
            "open": view and tool and view.is_ours and view.state.status is Status.READY,
            "always": tool and tool.offered,
            "approve": view and view.is_ours and not view.approved,
            "delete": view and not tool,
        }

    @on(RowList.Highlighted)
    def _show_server(self) -> None:
        row, (agent, view) = self._servers.current, self._servers.cell
        shown = row and row.name, view and view.definition.config
        same, self._shown = shown == self._shown, shown
        self._revealed = self._revealed and same
        tools = view.tools if view else []
        if (self._tools.has_focus and not tools) or (self._details.has_focus and not row):
            self._servers.focus()
        self._tools.set_items(tools, keep_cursor=same)
        self._tools.display = bool(tools)
        self.set_class(bool(tools), "-has-tools")
        self._tools.border_title = line(views.tools_title(tools))
        if row and view:
            self._details.border_title = line(views.details_title(view))
            blocks = views.detail_blocks(row, view, reveal=self._revealed)
            self._details.show(blocks, keep_place=same)
        elif row:
            self._details.border_title = line(f"{row.name} · {agent}")
            self._details.show(text_blocks(f"{agent} does not have it. Copy it there.", "muted"))
        self._servers.show_header()
        self.refresh_bindings()

    def _tool(self) -> ToolView | None:
        return self._tools.current if self._tools.has_focus else None

    async def _apply(self) -> None:
        self.request_reload()
        await self.services.hub.refresh()

    def action_reveal(self) -> None:
        self._revealed = not self._revealed
        self._show_server()

    @in_worker
    async def action_new(self) -> None:
        await self._fill_in(ServerForm(self.store))

    @on_selected
    async def action_edit(self, view: ServerView) -> None:
        await self._fill_in(ServerForm(self.store, view.definition))

    @in_worker
    async def action_copy(self) -> None:
        if row := self._servers.current:
            agent, view = self._servers.cell
            await copy_server(self, (view or row.views[0]).definition, agent)

    @in_worker
    async def action_connect(self) -> None:
        await connect_agent(self, self._servers.cell.agent, ask_which=True)

    async def _fill_in(self, form: ServerForm) -> None:
        if await form.answer(self):
            self._wanted = form.server.name if form.is_new else ""
            await self._apply()

    @on_selected
    async def action_switch(self, view: ServerView) -> None:
        server, mcp = view.server, self.store.mcp
        if not view.is_ours:
            plan = self.store.agent_servers.set_enabled
            switch = await asyncio.to_thread(plan, view.definition, not server.enabled)
            await self.write(switch.apply, told=" ".join(switch.notes))
        elif tool := self._tool():
            offered = [other.spec.name for other in view.tools]
            await asyncio.to_thread(
                mcp.allow_tool, server.name, tool.spec.name, not tool.is_on, offered
            )
        else:
            await asyncio.to_thread(mcp.set_enabled, server.name, not server.enabled)
            if not server.enabled:
                self.request_reload()
                await self._approved(view)
        await self._apply()

    @on_selected
    async def action_approve(self, view: ServerView) -> None:
        if await self._approved(view):
            await self._apply()

    async def _approved(self, view: ServerView) -> bool:
        """Return True if the server may run, asking the user if it has no approval yet."""
        title = f"{'Contact' if view.server.is_remote else 'Run'} {view.server.name}?"
        choices = Choice("confirm", "Approve"), Choice("alternative", "Reveal values")
        reveal = False
        while not view.approved:
            body = views.definition_blocks(view, reveal=reveal)
            if not (answer := await choose(self, title, body, *choices, cancel="Not now")):
                return False
            if answer == "confirm":
                await asyncio.to_thread(self.services.hub.approvals.grant, view.launch.server)
                break
            reveal = not reveal
        return True

    @on_selected
    async def action_test(self, view: ServerView) -> None:
        if await self._approved(view):
            name = view.server.name
            self.post_message(Notice(f"Connecting to {name}…", topic=f"mcp {name}"))
            state = await self._test(view)
            notice = Notice("", topic=f"mcp {name}")  # It stays empty if the test was stopped.
            if state.error:
                notice.text, notice.level = f"{name} failed: {state.error}", "error"
            elif state.status is Status.READY:
                notice.text = f"{name} works, and has {counted(len(state.tools), 'tool')}."
            self.post_message(notice)

    async def _test(self, view: ServerView) -> ServerState:
        hub, server = self.services.hub, view.launch.server
        if view.is_ours:
            return await hub.test(server)
        state = self._tested[hub.approvals.fingerprint(server)] = await hub.test_other(server)
        self.request_reload()
        return state

    @on_selected
    async def action_delete(self, view: ServerView) -> None:
        told = "/undo brings it back."
        if view.is_ours:
            await asyncio.to_thread(remove_server, self.store, view.server.name)
        else:
            change = await asyncio.to_thread(self.store.agent_servers.remove, view.definition)
            told = sentences(change.notes) + await asyncio.to_thread(how_to_undo, change, "/undo")
            await asyncio.to_thread(change.apply)
        self.notify(f"Removed {view.server.name}. {told}")
        await self._apply()

    @in_worker
    async def action_import(self) -> None:
        found = await asyncio.to_thread(self.store.mcp_import.preview)
        if not found:
            self.notify("No other tool has MCP servers here. For a file: mindpane mcp import FILE")
        elif picked := await ImportPreview(found).answer(self):
            await asyncio.to_thread(self.store.mcp_import.apply, picked)
            self._wanted = picked[0].name
            self.notify(f"Imported {counted(len(picked), 'server')}, switched off.")
            await self._apply()

    @in_worker
    async def action_always(self) -> None:
        if (tool := self._tool()) and tool.offered:
            permissions = Permissions(self.store)
            if tool.always:
                await self.write(permissions.revoke, tool.offered.name)
            else:
                await self.write(permissions.allow, tool.offered)

    @in_worker
    async def action_open(self) -> None:
        if (view := self._servers.cell.view) and (tool := self._tool()):
            await call_by_hand(self, self.services, view.server.name, tool.spec)
