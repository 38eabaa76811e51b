"""Commands for every agent's skills, subagents, commands, hooks, plugins and styles."""

from typing import Any

import click

from mindpane.cli.base import Function, dry_run_option, global_option, group, open_store, yes_option
from mindpane.cli.connect import carry_out
from mindpane.cli.printing import note, say, say_json, say_table
from mindpane.presentation.account import size, trim_question
from mindpane.presentation.formatting import short_path
from mindpane.presentation.instructions import when
from mindpane_store.model.extensions.extension import KINDS
from mindpane_store.steering.extensions import copying, switching

_KINDS = click.Choice(KINDS)

_agent = click.option("--in", "agent", metavar="KIND", required=True, help="The agent that has it.")


def _one_extension(function: Function) -> Function:
    kind = click.option("--kind", type=_KINDS, help="Which one, if two kinds have the name.")
    scopes = click.Choice(["user", "project"])
    scope = click.option("--scope", type=scopes, help="Which one, if two scopes have the name.")
    return click.argument("name")(kind(scope(dry_run_option(yes_option(function)))))


@group()
def extensions() -> None:
    """Every agent's skills, subagents, commands, hooks, plugins and styles."""


@extensions.command("list")
def list_extensions() -> None:
    """List them against the agents, with their tokens at the start and their uses in 30 days."""
    store = open_store()
    rows = store.extensions.table()
    store.extensions.arrivals.look()
    if global_option("json"):
        say_json([row.as_json() for row in rows])
        return
    if not rows:
        note("No agent has a skill, subagent, command, hook, plugin or style here.")
        return
    agents, lines = [*dict.fromkeys(cell.agent for row in rows for cell in row.cells)], []
    for row in rows:
        first, use = row.first, row.use
        marks = (cell and ("off" if cell.off else "on") for cell in map(row.of, agents))
        numbers = "?" if row.tokens is None else row.tokens, use.recent if use else "-"
        last = when(use.last) if use else ""
        facts = first.kind, first.name, first.scope, *(mark or "-" for mark in marks), *numbers
        lines.append((*facts, last, "differs" if row.differs else ""))
    say_table(lines, ("kind", "name", "scope", *agents, "tokens", "uses", "last", ""))
    for row in rows:  # A table would cut these short.
        if (first := row.first).command:
            say(f"\n{first.name}" + (f", {first.origin}" if first.origin else "") + ", runs:")
            say(f"  {first.command}")
    for path, problem in {c.path: c.problem for r in rows for c in r.cells if c.problem}.items():
        note(f"{short_path(path)}: {problem}. Correct it in an editor.")


def _switch(
    enabled: bool,
    name: str,
    agent: str,
    kind: str | None,
    scope: str | None,
    dry_run: bool,
    for_all: bool = True,
) -> None:
    found = open_store().extensions
    finder, one = found.find(name, agent.lower(), kind, scope)
    plan = switching.set_enabled(found, finder, one, enabled, for_all=for_all)
    state = "on" if enabled else "off"
    if carry_out(plan, "", yes=True, dry_run=dry_run, if_unchanged=f"{name} is already {state}."):
        note(f"Switched {name} {state}, from the next session. `mindpane undo` takes it back.")


@extensions.command()
@_agent
@_one_extension
def enable(yes: bool, **options: Any) -> None:
    """Switch NAME on."""
    _switch(True, **options)


@extensions.command()
@_agent
@click.option("--for-all", is_flag=True, help="Park its file even if other agents read it too.")
@_one_extension
def disable(yes: bool, **options: Any) -> None:
    """Switch NAME off, with the agent's own switch or else by parking it."""
    _switch(False, **options)


@extensions.command()
@_agent
@_one_extension
def remove(
    name: str, agent: str, kind: str | None, scope: str | None, dry_run: bool, yes: bool
) -> None:
    """Remove NAME, and a skill's whole folder."""
    found = open_store().extensions
    plan = switching.remove(found, *found.find(name, agent.lower(), kind, scope))
    if carry_out(plan, f"Remove {name}?", yes=yes, dry_run=dry_run):
        note(f"Removed {name}. `mindpane undo` brings it back.")


@extensions.command()
@click.option("--from", "origin", metavar="KIND", required=True, help="The agent that has it.")
@click.option("--to", "agent", metavar="KIND", required=True, help="The agent that gets it.")
@click.option("--separate", is_flag=True, help="Make a second copy, even if both read one folder.")
@_one_extension
def copy(
    name: str,
    origin: str,
    agent: str,
    separate: bool,
    kind: str | None,
    scope: str | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Give another agent a skill, subagent or command. It says what cannot be carried over."""
    found = open_store().extensions
    source = found.find(name, origin.lower(), kind, scope)
    plan = copying.copy(found, *source, agent.lower(), separate=separate)
    same = f"{agent} already reads that very file."
    if carry_out(plan, f"Give {name} to {agent}?", yes=yes, dry_run=dry_run, if_unchanged=same):
        note(f"{agent} has {name} from its next session. `mindpane undo` takes it back.")


@extensions.command()
@click.option("--in", "agent", metavar="KIND", required=True, help="The agent to trim.")
@click.option("--keep", metavar="NAME", multiple=True, help="Leave this part or plugin on.")
@dry_run_option
@yes_option
def trim(agent: str, keep: tuple[str, ...], dry_run: bool, yes: bool) -> None:
    """Switch off all that the agent is sent and has not used for 30 days, as one change."""
    from mindpane_store.steering.extensions import trimming

    store = open_store()
    account = store.account(agent.lower())
    plan = trimming.trim(store.extensions, store.agent_servers, account, keep)
    if plan.parts and not global_option("json"):
        say_table(
            [(size(p.tokens), p.kind, p.name) for p in plan.parts], ("tokens", "kind", "name")
        )
        say(f"In all, about {plan.tokens:,} tokens of each request.\n")
    nothing = " ".join(["Nothing can be trimmed.", *(f"Note: {n}." for n in plan.change.notes)])
    question = trim_question(plan)
    if carry_out(plan.change, question, yes=yes, dry_run=dry_run, if_unchanged=nothing):
        note("Trimmed. `mindpane undo` takes it all back.")
