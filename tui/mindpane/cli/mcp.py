"""`mindpane mcp`: define, import and check MCP servers."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mindpane.cli import mcp_agents
from mindpane.cli.base import (
    Command,
    fail,
    global_option,
    group,
    open_store,
    show,
    show_text,
)
from mindpane.cli.connect import names_agents
from mindpane.cli.mcp_serve import serve
from mindpane.cli.printing import note, say, say_json, say_table
from mindpane.presentation.formatting import counted
from mindpane.presentation.sanitize import one_line
from mindpane_store.files.locations import absolute
from mindpane_store.model.sessions.summary import OWN_SOURCE

if TYPE_CHECKING:
    from mindpane_store.steering.mcp.importing import ImportCandidate

_TYPES = ("local", "stdio", "http", "sse", "remote", "streamable-http")
_SECONDS = click.FloatRange(0, 3600, min_open=True)


@group()
def mcp() -> None:
    """MCP servers, whose tools the model can use."""


mcp.add_command(serve)
mcp.add_command(mcp_agents.copy)


@mcp.command("list")
@click.option("--all", "of_all", is_flag=True, help="Those of every agent, as its config has them.")
def list_servers(of_all: bool) -> None:
    """List the servers, with secrets masked. Nothing is started."""
    if of_all:
        mcp_agents.list_all()
        return
    from mindpane_agent.mcp_client.approval import ServerApprovals

    store = open_store()
    servers, approvals = store.mcp.list(), ServerApprovals(store)
    records = [server.shown() | {"approved": approvals.has(server)} for server in servers]
    words = {True: "yes", False: "no"}
    rows = [
        (s.name, s.type, words[s.enabled], words[approvals.has(s)], s.target()) for s in servers
    ]
    none = "No servers yet. See `mindpane mcp add --help`, or run `mindpane mcp import`."
    show(records, rows, ("name", "type", "enabled", "approved", "command or URL"), none)


class _AddCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            hint = "If it is for the server, put -- before the server's command."
            raise click.UsageError(f"{error.format_message()} {hint}", ctx) from None


@mcp.command(cls=_AddCommand)
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[URL | -- COMMAND [ARGS]...]")
@click.option(
    "--type",
    "--transport",
    "-t",
    "kind",
    type=click.Choice(_TYPES, case_sensitive=False),
    help="By default stdio for a command, and http for a URL (sse if it ends in /sse).",
)
@click.option("--url", help="The address of an http or sse server.")
@click.option("--command", help="The program, if it is not given after --.")
@click.option("--arg", "args", multiple=True, help="An argument for the program. Repeatable.")
@click.option("--env", "-e", multiple=True, metavar="NAME=VALUE", help="A variable. Repeatable.")
@click.option("--cwd", type=click.Path(), help="The folder in which the program starts.")
@click.option("--header", "-H", multiple=True, metavar="'NAME: VALUE'", help="Repeatable.")
@click.option("--bearer-token-env-var", metavar="NAME", help="The variable that holds a token.")
@click.option("--tool", "tools", multiple=True, help="Offer only this tool. Repeatable.")
@click.option("--description", default="", help="A note on what the server is for.")
@click.option("--disabled", is_flag=True, help="Add it switched off.")
def add(name: str, words: tuple[str, ...], **options: Any) -> None:
    """Add a server and approve it. A ${VARIABLE} is saved as such, and filled in at each start.

    \b
    mindpane mcp add notes -e 'TOKEN=${NOTES_TOKEN}' -- notes-mcp --root ~/notes
    mindpane mcp add wiki https://wiki.example.com/mcp -H 'Authorization: Bearer ${WIKI}'
    """
    from mindpane_agent.mcp_client.approval import ServerApprovals
    from mindpane_store.state.mcp.servers import anchored

    fields = _reach(list(words), options) | {
        "enabled": not options["disabled"],
        "description": options["description"],
    }
    if options["tools"]:
        fields["tools"] = options["tools"]
    store = open_store()
    server = store.mcp.add(name, anchored(name, fields, Path.cwd()))
    ServerApprovals(store).grant(server)
    show(server.shown(), ())
    note(f"Added {name}. Try it with `mindpane mcp check {name}`.")


def _reach(words: list[str], options: dict[str, Any]) -> dict[str, Any]:
    """Turn the arguments of `mcp add` into the fields that say how to reach the server."""
    from mindpane_store.state.mcp.servers import is_url, named_values

    url, kind = options["url"], options["kind"]
    remote_kind = kind not in (None, "local", "stdio")
    if not url and len(words) == 1 and (remote_kind or is_url(words[0])):
        url = words.pop()
    words = [*filter(None, [options["command"]]), *words, *options["args"]]
    headers = named_values(options["header"], "header")
    if token := options["bearer_token_env_var"]:
        headers["Authorization"] = f"Bearer ${{{token}}}"
    if bool(url) == bool(words) or (kind and remote_kind != bool(url)):
        raise click.UsageError("Give a command after -- (local, stdio), or a URL (http, sse).")
    if (options["env"] or options["cwd"]) if url else headers:
        raise click.UsageError("--env and --cwd go with a command; headers go with a URL.")
    if url:
        is_sse = kind == "sse" or (not kind and url.split("?")[0].rstrip("/").endswith("/sse"))
        fields = {"type": "sse" if is_sse else "http", "url": url, "headers": headers}
    else:
        fields = {"type": kind or "stdio", "command": words[0], "args": words[1:]}
        fields["env"] = named_values(options["env"], "variable")
        fields["cwd"] = options["cwd"] and str(absolute(options["cwd"]))
    return {key: value for key, value in fields.items() if value}


@mcp.command()
@click.argument("name")
@mcp_agents.place_options
def remove(name: str, kind: str, scope: str | None, dry_run: bool) -> None:
    """Remove a server. The file's history keeps it."""
    if kind != OWN_SOURCE or dry_run:
        mcp_agents.change(name, kind, scope, None, dry_run)
        return
    from mindpane_agent.mcp_client.state import remove_server

    remove_server(open_store(), name)
    note(f"Removed {name}.")


@mcp.command()
@click.argument("name")
@mcp_agents.place_options
def enable(name: str, kind: str, scope: str | None, dry_run: bool) -> None:
    """Switch a server on. One of ours that was imported or edited still needs `mcp check`."""
    if kind != OWN_SOURCE or dry_run:
        mcp_agents.change(name, kind, scope, True, dry_run)
        return
    from mindpane_agent.mcp_client.approval import ServerApprovals

    store = open_store()
    store.mcp.set_enabled(name, True)
    note(f"Enabled {name}.")
    if not ServerApprovals(store).has(server := store.mcp.get(name)):
        note(f"It is not approved yet. To allow `{server.target()}`: mindpane mcp check {name}")


@mcp.command()
@click.argument("name")
@mcp_agents.place_options
def disable(name: str, kind: str, scope: str | None, dry_run: bool) -> None:
    """Switch a server off."""
    if kind != OWN_SOURCE or dry_run:
        mcp_agents.change(name, kind, scope, False, dry_run)
        return
    open_store().mcp.set_enabled(name, False)
    note(f"Disabled {name}.")


@mcp.command()
@click.argument("name")
@click.option(
    "--timeout",
    type=_SECONDS,
    metavar="SECONDS",
    help="How long to wait. The default is the setting mcp.connectSeconds.",
)
def check(name: str, timeout: float | None) -> None:
    """Approve a server, connect once and list its tools. Exits with 1 unless it is ready."""
    from mindpane_agent.mcp_client.approval import ServerApprovals
    from mindpane_agent.mcp_client.connection import check_server
    from mindpane_agent.mcp_client.timing import configured_timing
    from mindpane_agent.models.request import tool_tokens

    store = open_store()
    server, timing = store.mcp.get(name), configured_timing(store)
    ServerApprovals(store).grant(server)
    if sys.stderr.isatty():
        note(f"Connecting to {server.target()} …")
    timing = timing._replace(connect=timeout or timing.connect)
    state = asyncio.run(check_server(store, server, timing))
    tools: list[dict[str, Any]] = [
        {
            "name": tool.name,
            "enabled": server.allows(tool.name),
            "tokens": tool_tokens(tool),
            "description": tool.description,
        }
        for tool in state.tools
    ]
    if global_option("json"):
        report = {"name": name, "status": state.status, "tools": tools}
        say_json(report | {"error": state.error or None, "stderr": state.stderr})
    elif not state.error:
        say(f"{name} is ready, with {counted(len(tools), 'tool')}.")
        switch = {True: "on", False: "off"}
        rows = (
            (t["name"], switch[t["enabled"]], t["tokens"], one_line(t["description"], 60))
            for t in tools
        )
        say_table(rows, ("tool", "switch", "tokens", "description"))
    elif state.stderr:
        note(state.stderr)
    if state.error:
        fail(f"{name} failed: {state.error}")


@mcp.command()
@click.argument("name")
@click.option("--timeout", type=_SECONDS, default=300, metavar="SECONDS", help="How long to wait.")
def login(name: str, timeout: float) -> None:
    """Approve a remote server and sign in to it in the browser. Tokens go to the keyring."""
    from mindpane_agent.mcp_client.approval import ServerApprovals
    from mindpane_agent.mcp_client.connection import check_server
    from mindpane_agent.mcp_client.launch import Launch
    from mindpane_agent.mcp_client.oauth import SignIn
    from mindpane_agent.mcp_client.timing import configured_timing

    store = open_store()
    server = store.mcp.get(name)
    asyncio.run(SignIn(store, Launch(server, store)).log_in(timeout))
    ServerApprovals(store).grant(server)
    state = asyncio.run(check_server(store, server, configured_timing(store)))
    if state.error:
        fail(f"you are signed in, but {name} failed: {state.error}")
    show_text({"name": name, "signed_in": True}, f"Signed in to {name}.")


@mcp.command()
@click.argument("name")
def logout(name: str) -> None:
    """Delete a server's tokens from the keyring, and ask it to revoke them."""
    from mindpane_agent.mcp_client.launch import Launch
    from mindpane_agent.mcp_client.oauth import SignIn

    store = open_store()
    is_revoked = asyncio.run(SignIn(store, Launch(store.mcp.get(name), store)).log_out())
    words = {
        True: f"Signed out of {name}.",
        False: f"Signed out of {name} here. The server did not revoke the tokens.",
        None: f"You were not signed in to {name}.",
    }
    show_text({"name": name, "signed_in": False, "revoked": bool(is_revoked)}, words[is_revoked])


@mcp.command("import")
@click.argument("sources", nargs=-1, metavar="[TOOL | FILE]...")
@click.option("--only", multiple=True, metavar="NAME", help="Take just this server. Repeatable.")
@click.option("--scope", type=mcp_agents.SCOPES, help="Take only the servers of this scope.")
@click.option("--dry-run", is_flag=True, help="Show the preview and stop.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Only a terminal is ever asked.")
@names_agents
def import_(
    sources: tuple[str, ...], only: tuple[str, ...], scope: str | None, dry_run: bool, yes: bool
) -> None:
    """Take servers from other tools. They arrive disabled, and nothing is run.

    TOOL is one of {kinds}; by default, all of them.
    """
    store = open_store()
    found = store.mcp_import.preview(sources, scope)
    for name in only:
        _require_one_scope(name, found)
    found = [entry for entry in found if not only or entry.name in only]
    if missing := set(only) - {entry.name for entry in found}:
        fail(f"no server {min(missing)!r} was found. See `mindpane mcp import --dry-run`.")
    rows = (
        (e.name, e.config.tool, *((e.server.type, e.server.target()) if e.server else "--"), e.note)
        for e in found
    )
    show([_as_json(entry) for entry in found], rows, ("name", "from", "type", "target", "note"))
    new = sum(entry.server is not None for entry in found)
    if not new or dry_run:
        note(f"{new} to import; nothing was changed." if found else "No servers were found.")
    elif yes or not sys.stdin.isatty() or click.confirm(f"Import {new}?", True, err=True):
        store.mcp_import.apply(found)
        note(f"Imported {new}, disabled. To use one: `mcp check NAME`, then `mcp enable NAME`.")


def _require_one_scope(name: str, found: list[ImportCandidate]) -> None:
    places = [entry.config for entry in found if entry.original_name == name]
    for tool in dict.fromkeys(place.tool for place in places):
        scopes = [*dict.fromkeys(place.scope for place in places if place.tool == tool)]
        if len(scopes) > 1:
            fail(
                f"{tool} has {name!r} in the scopes {' and '.join(scopes)}. Pick one with --scope."
            )


def _as_json(entry: ImportCandidate) -> dict[str, Any]:
    origin = {"source": entry.config.tool, "path": entry.config.path, "note": entry.note}
    fields = entry.server.shown() if entry.server else {"name": entry.name}
    return fields | origin | {"new": entry.server is not None}
