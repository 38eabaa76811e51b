"""What the pane shows of a server and of a tool."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mindpane.presentation.formatting import counted, dotted, short_path
from mindpane.widgets.document import Block, text_blocks
from mindpane.widgets.rows import ListRow
from mindpane.widgets.text import MUTED, line
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_agent.mcp_client.launch import Launch
from mindpane_agent.mcp_client.state import ServerState, Status
from mindpane_agent.models.request import ToolSpec, tool_tokens
from mindpane_agent.tools.runner import Permissions
from mindpane_agent.tools.tool import Tool
from mindpane_store import Store, StoreError
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.state.mcp.servers import McpServer, joined
from mindpane_store.steering.mcp.definitions import Definition, differing


class ToolView(NamedTuple):
    """A server's tool. `offered` is the tool as the model has it now, or None."""

    spec: ToolSpec
    is_on: bool
    offered: Tool | None
    always: bool


class ServerView(NamedTuple):
    """One agent's definition. `launch` has it as our client would start it."""

    definition: Definition
    approved: bool
    state: ServerState
    launch: Launch
    tools: list[ToolView]
    differs: bool

    @property
    def server(self) -> McpServer:
        return self.definition.server

    @property
    def is_ours(self) -> bool:
        return self.definition.agent == OWN_SOURCE


class ServerRow(NamedTuple):
    """One server across agents. `calls` counts its calls by each agent that is a source."""

    name: str
    views: list[ServerView]
    calls: Mapping[str, int] = {}

    def of(self, agent: str) -> list[ServerView]:
        return [view for view in self.views if view.definition.agent == agent]

    @property
    def is_unused(self) -> bool:
        """Return True if every agent that runs the server is known never to have called it."""
        agents = [view.definition.agent for view in self.views if view.definition.runs]
        return bool(agents) and all(self.calls.get(agent) == 0 for agent in agents)


def read_rows(
    store: Store,
    hub: McpHub,
    tested: Mapping[str, ServerState],
    on_problem: Callable[[StoreError], None],
) -> list[ServerRow]:
    """Read the table's rows. `tested` holds the results of tests, by each server's fingerprint."""
    permissions = Permissions(store)

    def tool_view(server: McpServer, spec: ToolSpec, is_ours: bool) -> ToolView:
        offered = hub.tool(server.name, spec.name) if is_ours else None
        always = offered is not None and permissions.allows(offered)
        return ToolView(spec, server.allows(spec.name), offered, always)

    def view(found: Definition, differs: bool) -> ServerView:
        server, is_ours = found.runnable(), found.agent == OWN_SOURCE
        state = tested.get(hub.approvals.fingerprint(server), ServerState())
        state = hub.state(server.name) if is_ours else state
        tools = [tool_view(server, spec, is_ours) for spec in state.tools]
        launch = Launch(server, store)
        return ServerView(found, hub.approvals.has(server), state, launch, tools, differs)

    by_name: dict[str, list[Definition]] = {}
    for found in store.agent_servers.list(on_problem):
        by_name.setdefault(found.server.name, []).append(found)
    return [
        ServerRow(name, [view(one, one in differing(found)) for one in found])
        for name, found in by_name.items()
    ]


def count_calls(store: Store, rows: list[ServerRow]) -> dict[str, dict[str, int]]:
    """Count calls by server and agent. An agent that is not a source gets no count."""
    names = {
        row.name: [tool.offered.name for view in row.views for tool in view.tools if tool.offered]
        for row in rows
    }
    if not rows or (calls := store.search.server_calls(names)) is None:
        return {}
    kinds = {OWN_SOURCE, *(source.kind for source in store.sources.list())}
    known = [kind for kind in sorted(kinds) if store.sessions.list(1, source=kind)]
    return {
        name: {kind: calls[name, kind] for kind in known if kind != OWN_SOURCE or tools}
        for name, tools in names.items()
    }


def standing(row: ServerRow) -> tuple[str, str]:
    """Return a server's status in a few words, and the style to show it in."""
    ours = next((view for view in row.of(OWN_SOURCE) if view.server.enabled), None)
    if ours and not ours.approved:
        return "needs approval", "$text-warning"
    if ours and ours.state.status is Status.FAILED:
        return "failed", "$text-error"
    if row.is_unused:
        tokens = max(_tokens(view.tools) for view in row.views)
        return f"unused · ~{tokens:,} tokens" if tokens else "unused", "bold $text-warning"
    if ours and ours.state.status is Status.READY:
        return f"ready · {counted(len(ours.tools), 'tool')}", "$text-success"
    if ours or not any(view.server.enabled for view in row.views):
        return "connecting…" if ours else "off", MUTED
    return counted(calls, "call") if (calls := sum(row.calls.values())) else "", MUTED


def tool_row(view: ToolView) -> ListRow:
    switch = line("●", "$text-success") if view.is_on else line("○", MUTED)
    name = line(view.spec.name, "" if view.is_on else MUTED)
    renamed = view.offered and view.offered.name != view.spec.name and view.offered.name
    about = line((f"(as {renamed}) " if renamed else "") + view.spec.description, MUTED)
    asking = "" if not view.offered else "always" if view.always else "asks"
    permission = asking if view.is_on else "off"
    tokens = f"~{tool_tokens(view.spec):,} tokens"
    return ListRow(switch + " " + name + "  " + about, dotted(permission, tokens))


def tools_title(tools: list[ToolView]) -> str:
    on = sum(tool.is_on for tool in tools)
    return f"Tools · {on} of {len(tools)} on · ~{_tokens(tools):,} tokens"


def _tokens(tools: list[ToolView]) -> int:
    return sum(tool_tokens(tool.spec) for tool in tools if tool.is_on)


def details_title(view: ServerView) -> str:
    config = view.definition.config
    place = dotted(config.scope, short_path(config.path))
    if view.is_ours:
        place = "built in" if view.server.builtin else ""
    return dotted(view.server.name, config.tool, view.server.type, place)


def definition_blocks(view: ServerView, *, reveal: bool = False) -> list[Block]:
    """Describe a definition. `reveal` unmasks its values, but placeholders are never filled in."""
    server = view.server
    fields = server.model_dump() if reveal else server.shown()
    if server.is_remote:
        lines = [f"URL       {fields['url']}"]
        lines += [f"Header    {name}: {value}" for name, value in fields["headers"].items()]
    else:
        folder = server.cwd if "${" in server.cwd else short_path(view.launch.folder)
        lines = [f"Command   {joined([fields['command'], *fields['args']])}"]
        lines += [f"Folder    {folder}"] if view.is_ours or server.cwd else []
        lines += [f"Variable  {name}={value}" for name, value in fields["env"].items()]
    return text_blocks("\n".join(lines))


def detail_blocks(row: ServerRow, view: ServerView, *, reveal: bool) -> list[Block]:
    """Describe a server, with what needs attention first, as a small screen shows few lines."""
    state, blocks = view.state, _warning_blocks(view)
    if view.definition.problem:
        return text_blocks(view.definition.problem, "error")
    if view.server.description:
        blocks += text_blocks(view.server.description, "muted")
    blocks += definition_blocks(view, reveal=reveal) + text_blocks(f"Calls     {_calls(row)}")
    for other in (other for other in row.views if other is not view):
        where = f"{other.definition.agent} · {short_path(other.definition.config.path)}"
        if differing([view.definition, other.definition]):
            blocks += text_blocks(f"\nDiffers in {where}", "warning") + definition_blocks(other)
        else:
            blocks += text_blocks(f"Same in   {where}", "muted")
    if not view.is_ours and state == ServerState():
        blocks += text_blocks("\nTest it to see its tools, and their cost in tokens.", "muted")
    for title, offers in (
        ("Resources", [(one.uri, one.description or one.name) for one in state.resources]),
        ("Prompts", [(one.name, one.description) for one in state.prompts]),
    ):
        if offers:
            blocks += text_blocks(f"\n{title} · {len(offers):,}")
            blocks += text_blocks("\n".join(map("  ".join, offers)), "muted")
    if state.stderr:
        blocks += text_blocks("\nIts latest messages (stderr)") + text_blocks(state.stderr, "muted")
    return blocks


def _warning_blocks(view: ServerView) -> list[Block]:
    error, unset, blocks = view.state.error, view.launch.unset, list[Block]()
    if winner := view.definition.overridden_by:
        used = f"the {winner.scope} config, {short_path(winner.path)}"
        blocks += text_blocks(f"This one does not run: the agent uses {used}.", "warning")
    if policy := view.definition.forbidden_by:
        blocks += text_blocks(f"This one does not run: {short_path(policy)} forbids it.", "warning")
    if view.is_ours and not view.approved:
        blocks += text_blocks("Nothing is run or contacted until you approve this.", "warning")
    if unset:
        blocks += text_blocks(f"Not set in the environment: {', '.join(unset)}", "warning")
    elif error:
        blocks += text_blocks(error[0].upper() + error[1:], "error")
    return blocks


def _calls(row: ServerRow) -> str:
    agents = dict.fromkeys(view.definition.agent for view in row.views)
    agents |= dict.fromkeys(agent for agent, count in row.calls.items() if count)
    counts = ", ".join(f"{agent} {row.calls[agent]:,}" for agent in agents if agent in row.calls)
    unknown = ", ".join(agent for agent in agents if agent not in row.calls)
    return "; ".join(filter(None, (counts, unknown and f"no sessions of {unknown} to count in")))


def agent_blocks(store: Store, agents: Sequence[str], rows: Sequence[ServerRow]) -> list[Block]:
    """Describe each other agent: whether it is connected, and the servers that it starts."""
    blocks = list[Block]()
    for kind in (kind for kind in agents if kind != OWN_SOURCE):
        state = "not connected"
        with suppress(StoreError):  # The table reports a broken config.
            state = "has the shared memory" if store.connections.is_connected(kind) else state
        names = [row.name for row in rows if any(v.definition.runs for v in row.of(kind))]
        blocks += text_blocks(f"{store.agent_servers.dialect(kind).title} · {state}")
        blocks += text_blocks(f"  {', '.join(names) or 'No server is on.'}", "muted")
    hint = "/connect gives an agent the shared memory, and a brief when it starts."
    return blocks + text_blocks(("\n" if blocks else "") + hint, "muted")
