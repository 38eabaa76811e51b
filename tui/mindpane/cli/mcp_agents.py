"""The parts of `mindpane mcp` that read and change other agents' configs."""

import click

from mindpane.cli.base import (
    Function,
    command,
    dry_run_option,
    global_option,
    ignored_yes_option,
    open_store,
    show,
    yes_option,
)
from mindpane.cli.connect import carry_out
from mindpane.cli.printing import note
from mindpane.presentation.formatting import short_path
from mindpane.presentation.wiring import how_to_undo, sentences
from mindpane_store.model.sessions.summary import OWN_SOURCE

SCOPES = click.Choice(["user", "project", "local"])


def place_options(function: Function) -> Function:
    agent = click.option(
        "--in", "kind", default=OWN_SOURCE, metavar="KIND", help="In that agent's own config."
    )
    scope = click.option("--scope", type=SCOPES, help="With --in, if two scopes have the name.")
    return agent(scope(dry_run_option(ignored_yes_option(function))))


def list_all() -> None:
    from mindpane_store.steering.mcp.definitions import differing

    found = sorted(open_store().agent_servers.list(), key=lambda one: one.server.name.casefold())
    records, rows = [], []
    for one in found:
        server = one.server
        differs = one in differing([other for other in found if other.server.name == server.name])
        records.append(one.as_json() | {"differs": differs})
        state = "overridden" if one.overridden_by else "on" if server.enabled else "off"
        state = "forbidden" if one.forbidden_by else state
        state += ", differs" if differs else ""
        target = one.problem or server.target()
        rows.append((server.name, one.agent, one.config.scope, server.type, state, target))
    header = "name", "agent", "scope", "type", "state", "command or URL"
    show(records, rows, header, "No agent has an MCP server here.")


def change(name: str, kind: str, scope: str | None, enabled: bool | None, dry_run: bool) -> None:
    """Switch a server in an agent's config, or remove it if `enabled` is None."""
    servers = open_store().agent_servers
    found = servers.find(name, kind, scope)
    plan = servers.remove(found) if enabled is None else servers.set_enabled(found, enabled)
    done = {None: "Removed", True: "Enabled", False: "Disabled"}[enabled]
    undo = how_to_undo(plan, "`mindpane undo`")
    if dry_run or global_option("json"):
        carry_out(plan, "", yes=True, dry_run=dry_run)
    elif plan.apply():
        where = short_path((found.parked_from or found.config).path)
        note(f"{done} {name} of {where}. {sentences(plan.notes)}{undo}")
    else:
        note(f"{name} is {done.lower()} already.")


@command()
@click.argument("name")
@click.option("--from", "origin", metavar="KIND", help="By default ours, or whichever has it.")
@click.option("--from-scope", type=SCOPES, help="Which one, if two scopes have the name.")
@click.option("--to", "kind", metavar="KIND", required=True, help="The agent that gets it.")
@click.option("--scope", type=SCOPES, default="user", help="By default, the user's config.")
@dry_run_option
@yes_option
def copy(
    name: str,
    origin: str | None,
    from_scope: str | None,
    kind: str,
    scope: str,
    dry_run: bool,
    yes: bool,
) -> None:
    """Copy a server to an agent, in that agent's spelling. It says what cannot be carried over."""
    servers = open_store().agent_servers
    plan = servers.copy(servers.find(name, origin, from_scope, "--from-scope"), kind, scope)
    title = servers.dialect(kind).title
    if carry_out(plan, f"Copy {name} to {title}?", yes=yes, dry_run=dry_run):
        note(f"Copied {name} to {title}. `mindpane undo` takes it back.")
