"""The dialogs that change another agent's config. Each shows the change before it is made."""

import asyncio

from mindpane.panes.base import Pane
from mindpane.panes.changes import confirm_change
from mindpane.presentation.wiring import SHARING
from mindpane.widgets.fields import FormField
from mindpane.widgets.form import FormDialog, Values
from mindpane_store.agents.registry import with_mcp
from mindpane_store.files.change import Change
from mindpane_store.model.sessions.summary import OWN_SOURCE
from mindpane_store.steering.mcp.definitions import Definition


async def copy_server(pane: Pane, source: Definition, agent: str) -> None:
    name, plans, servers = source.server.name, list[tuple[Change, str]](), pane.store.agent_servers
    others = [kind for kind in (*with_mcp(), OWN_SOURCE) if kind != source.agent]
    dialects = map(servers.dialect, with_mcp())
    with_local = [d.title for d in dialects if any(config.is_local for config in d.configs())]
    about_scope = f"A project's file gets no secret. Only {', '.join(with_local)} has local."
    fields = [
        FormField("agent", "To", "choice", "", (*others, source.agent)),
        FormField("scope", "Scope", "choice", about_scope, ("user", "project", "local")),
    ]

    def plan(values: Values) -> None:
        kind = values["agent"]
        plans.append((servers.copy(source, kind, values["scope"]), servers.dialect(kind).title))

    values = {"agent": agent if agent in others else others[0], "scope": "user"}
    if await FormDialog(f"Copy {name} from {source.agent}", fields, values, plan).answer(pane):
        change, title = plans[-1]
        told = f"Copied {name} to {title}. /undo takes it back."
        await confirm_change(pane, change, f"Copy {name} to {title}?", "Copy", told)


async def connect_agent(pane: Pane, kind: str, *, ask_which: bool) -> None:
    """Offer to connect an agent, or to disconnect one that is already connected."""
    known = tuple(with_mcp())
    chosen: Values = {"agent": kind if kind in known or not ask_which else known[0]}
    about = "It gets the shared memory, and a brief when a session starts."
    fields = [FormField("agent", "Agent", "choice", about, known)]
    if ask_which and not await FormDialog("Connect", fields, chosen, chosen.update).answer(pane):
        return
    connections, kind = pane.store.connections, chosen["agent"]
    plan = await asyncio.to_thread(connections.connect, kind)
    title = pane.store.agent_servers.dialect(kind).title
    is_new = not await asyncio.to_thread(connections.is_connected, kind)
    if not await asyncio.to_thread(plan.diffs):
        plan = await asyncio.to_thread(connections.disconnect, kind)
        if await confirm_change(pane, plan, f"{title} is connected. Disconnect it?", "Disconnect"):
            pane.notify(f"Disconnected {title}.")
    elif await confirm_change(pane, plan, f"Connect {title}?", "Connect"):
        if is_new:
            await _ask_what_to_share(pane, title)
        pane.notify(f"Connected {title}, from its next start.")


async def _ask_what_to_share(pane: Pane, title: str) -> None:
    sources = pane.store.sources
    if kinds := await asyncio.to_thread(sources.unshared_kinds):
        await FormDialog(
            f"Whose sessions may {title} read?",
            [FormField(kind, kind, "flag") for kind in kinds],
            dict.fromkeys(kinds, False),
            lambda values: sources.add_and_share(filter(values.get, kinds)),
            describe=lambda form: SHARING,
        ).answer(pane)
