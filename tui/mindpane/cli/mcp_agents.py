"""The parts of `mindpane mcp` that read and change other agents' configs."""

import click

from mindpane.cli.base import Function, command, global_option, open_store, show
from mindpane.cli.connect import carry_out, dry_run_option
from mindpane.cli.printing import note
from mindpane.presentation.formatting import short_path
from mindpane_store.internal import OWN_SOURCE

_SCOPES = click.Choice(["user", "project"])


def place_options(function: Function) -> Function:
    agent = click.option(
        "--in", "kind", default=OWN_SOURCE, metavar="KIND", help="In that agent's own config."
    )
    scope = click.option("--scope", type=_SCOPES, help="With --in. The project's comes first.")
    return agent(scope(function))


def list_all() -> None:
    from mindpane_store.internal import differing

    found = sorted(open_store().agent_servers.list(), key=lambda one: one.server.name.casefold())
    records, rows = [], []
    for one in found:
        server = one.server
        differs = one in differing([other for other in found if other.server.name == server.name])
        records.append(one.as_json() | {"differs": differs})
        state = ("on" if server.enabled else "off") + ", differs" * differs
        target = one.problem or server.target()
        rows.append((server.name, one.agent, one.config.scope, server.type, state, target))
    show(records, rows, ("name", "agent", "scope", "type", "state", "command or URL"))
    if not found and not global_option("json"):
        note("No agent has an MCP server here.")


def change(name: str, kind: str, scope: str | None, enabled: bool | None) -> None:
    """None removes it."""
    servers = open_store().agent_servers
    found = servers.find(name, kind, scope)
    plan = servers.remove(found) if enabled is None else servers.set_enabled(found, enabled)
    done = {None: "Removed", True: "Enabled", False: "Disabled"}[enabled]
    if paths := ", ".join(map(short_path, plan.apply())):
        note(
            " ".join([f"{done} {name} in {paths}.", *plan.notes, "`mindpane undo` takes it back."])
        )
    else:
        note(f"{name} is {done.lower()} already.")


@command()
@click.argument("name")
@click.option("--from", "origin", metavar="KIND", help="By default ours, or whichever has it.")
@click.option("--to", "kind", metavar="KIND", required=True, help="The agent that gets it.")
@click.option("--scope", type=_SCOPES, default="user", help="By default, the user's config.")
@dry_run_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def copy(name: str, origin: str | None, kind: str, scope: str, dry_run: bool, yes: bool) -> None:
    """Copy a server to an agent, in that agent's spelling. It says what cannot be carried over."""
    servers = open_store().agent_servers
    plan = servers.copy(servers.find(name, origin), kind, scope)
    title = servers.dialect(kind).title
    if carry_out(plan, f"Copy {name} to {title}?", yes=yes, dry_run=dry_run):
        note(f"Copied {name} to {title}. `mindpane undo` takes it back.")
