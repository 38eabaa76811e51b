"""`mindpane connect` and `disconnect`, and how any change to an agent's config is confirmed."""

import click

from mindpane.cli.base import (
    Function,
    command,
    confirm,
    dry_run_option,
    global_option,
    open_store,
    read_answer,
    yes_option,
)
from mindpane.cli.printing import note, say, say_json
from mindpane.presentation.wiring import SHARING, described
from mindpane_store import Store
from mindpane_store.agents.registry import with_mcp
from mindpane_store.files.change import Change


def names_agents(function: Function) -> Function:
    """Fill `{kinds}` in a command's help with the agents whose MCP configs are known."""
    function.__doc__ = (function.__doc__ or "").format(kinds=", ".join(with_mcp()))
    return function


def carry_out(
    plan: Change,
    question: str,
    *,
    yes: bool,
    dry_run: bool = False,
    if_unchanged: str = "The files already have this change.",
) -> bool:
    """Show a change, ask, and apply it. Return False if nothing was changed."""
    diffs = plan.diffs()
    if diffs and not global_option("json"):
        say(described(diffs, plan.notes))
    elif diffs and not (yes or dry_run):
        note(described(diffs, plan.notes))
    if diffs and not dry_run:
        confirm(question, yes)
        plan.apply()
    if global_option("json"):
        files = [{"path": path, "diff": diff} for path, diff in diffs.items()]
        say_json({"files": files, "notes": plan.notes, "changed": bool(diffs) and not dry_run})
    if not diffs:
        note(if_unchanged)
    return bool(diffs) and not dry_run


@command()
@click.argument("kind")
@dry_run_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask, and share no source.")
@click.option(
    "--all-projects",
    is_flag=True,
    help="Share your chats, notes and shared sources from every project, with every agent.",
)
@names_agents
def connect(kind: str, dry_run: bool, yes: bool, all_projects: bool) -> None:
    """Give an agent the shared memory: our MCP server, and a brief at each session's start.

    KIND is one of {kinds}.
    """
    store = open_store()
    plan, is_new = store.connections.connect(kind), not store.connections.is_connected(kind)
    title = store.agent_servers.dialect(kind).title
    question = (
        f"Connect {title}, and share from every project?" if all_projects else f"Connect {title}?"
    )
    already = f"{title} is already connected."
    is_changed = carry_out(plan, question, yes=yes, dry_run=dry_run, if_unchanged=already)
    if is_changed and is_new and not yes:
        _ask_what_to_share(store, title)
    if all_projects and not dry_run:
        for shared in store.sources.shared_kinds():
            store.sources.share(shared, all_projects=True)
    if is_changed:
        note(f"Connected {title}, from its next start. {_what_is_shared(store)}")
    elif all_projects and not dry_run:
        note(f"Sharing now covers every project. {_what_is_shared(store)}")


def _what_is_shared(store: Store) -> str:
    scope = store.sources.scope()
    names = (f"{k} (all projects)" if k in scope.all_projects else k for k in sorted(scope.kinds))
    return f"In the project that it works in, it may read the sessions of: {', '.join(names)}."


def _ask_what_to_share(store: Store, title: str) -> None:
    kinds = store.sources.unshared_kinds()
    while kinds:
        note(f"Whose sessions may {title} read? {SHARING}")
        click.echo(f"Name any of {', '.join(kinds)}, or all [none] ", err=True, nl=False)
        named = set(read_answer().lower().replace(",", " ").split()) - {"none", "n", "no"}
        if unknown := named - {*kinds, "all"}:
            note(f"{min(unknown)} is not one of them.")
            continue
        store.sources.add_and_share(kinds if "all" in named else named)
        return


@command()
@click.argument("kind")
@dry_run_option
@yes_option
def disconnect(kind: str, dry_run: bool, yes: bool) -> None:
    """Take out of an agent's files what `connect` put there."""
    store = open_store()
    plan, title = store.connections.disconnect(kind), store.agent_servers.dialect(kind).title
    already = f"{title} is not connected."
    if carry_out(plan, f"Disconnect {title}?", yes=yes, dry_run=dry_run, if_unchanged=already):
        note(f"Disconnected {title}.")
