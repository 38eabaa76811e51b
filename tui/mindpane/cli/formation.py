"""`memory form`, `forget`, `facts` and `inbox`."""

from __future__ import annotations

import asyncio
import sys
from typing import TYPE_CHECKING

import click

from mindpane.cli.base import (
    Group,
    command,
    fail,
    global_option,
    open_store,
    show,
    show_text,
    text_argument,
)
from mindpane.cli.printing import note, say, say_json
from mindpane.cli.secrets import carry_out
from mindpane.presentation.sanitize import one_line
from mindpane_store import NotFoundError, Store
from mindpane_store.files.names import resolve_id

if TYPE_CHECKING:
    from mindpane_agent.background.formation.job import FormationResult


@command()
@click.argument("session_id", metavar="[ID]", required=False)
@click.option("--session", metavar="ID", help="The same as ID.")
@click.option("--dry-run", is_flag=True, help="Print the estimate and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask after the estimate.")
def form(session_id: str | None, session: str | None, dry_run: bool, yes: bool) -> None:
    """Form memories now from the turns made through mindpane.

    With ID, form all of that session, even an old one or another agent's. It first prints an
    estimate of the tokens and, at a terminal, asks. With no model it writes an extract of
    your own words to the daily log.
    """
    from mindpane_agent.background.formation import run

    store, model = open_store(), global_option("model")
    named = session_id or session
    jobs = [run.plan(store, store.sessions.resolve(named), model)] if named else []
    if dry_run:
        jobs = jobs or run.plan_waiting(store, model)
        show([job.as_json() for job in jobs], [(job,) for job in jobs])
        return
    if not jobs:
        outcomes, problems = asyncio.run(run.form_now(store, model, _progress))
        _report(outcomes, quiet=bool(problems))
        if problems:
            fail(f"{problems[0]} The turns are kept, and will be formed later.")
        return
    if jobs[0].turns:
        note(str(jobs[0]))
        if jobs[0].model and not yes and sys.stdin.isatty():
            click.confirm("Go on?", default=True, abort=True, err=True)
    outcome = asyncio.run(run.form_planned(jobs[0], _progress))
    _report([outcome] if outcome.turns else [])


def _progress(number: int, total: int) -> None:
    if total > 1:
        note(f"Forming {number} of {total}…")


def _report(outcomes: list[FormationResult], *, quiet: bool = False) -> None:
    if global_option("json"):
        say_json([outcome.as_json() for outcome in outcomes])
    elif outcomes:
        say("\n".join(map(str, outcomes)))
    elif not quiet:
        note("There are no new turns to form.")


@command()
@click.argument("fact_id", metavar="[ID]", required=False)
@click.option("--session", metavar="ID", help="Forget all that was formed from this session.")
@click.option("--erase", is_flag=True, help="Also destroy its words everywhere, with no undo.")
@click.option("--yes", is_flag=True, help="With --erase: do not ask first.")
def forget(fact_id: str | None, session: str | None, erase: bool, yes: bool) -> None:
    """Remove one fact, or all from one session. What is forgotten is not formed again.

    `memory facts` gives the ids. A fact that this one had replaced comes back.
    """
    if bool(fact_id) == bool(session):
        raise click.UsageError("Give the ID of a fact, or --session ID.")
    store = open_store()
    known = store.facts
    if erase:
        eraser = store.eraser
        order = (
            eraser.of_formed(_session_id(store, session))
            if session
            else eraser.of_fact(fact_id or "")
        )
        carry_out(store, order, sources=False, dry_run=False, yes=yes)
        return
    if session:
        result = known.forget_session(_session_id(store, session))
    else:
        result = known.forget(fact_id or "")
    groups = {"forgotten": result.facts, "restored": result.restored, "edited": result.edited}
    show_text({name: [fact.id for fact in listed] for name, listed in groups.items()}, str(result))


def _session_id(store: Store, prefix: str) -> str:
    """Resolve a prefix to a session's id, even if only the session's facts remain."""
    ids = {fact.session for fact in store.facts.all() if fact.session.startswith(prefix)}
    if prefix in ids:
        return prefix
    try:
        return store.sessions.resolve(prefix)
    except NotFoundError:
        return resolve_id(prefix, sorted(ids), "session", "sessions list")


@command()
@click.option("--session", metavar="ID", help="Only those from this session.")
@click.option("--limit", type=click.IntRange(min=1), help="At most this many.")
def facts(session: str | None, limit: int | None) -> None:
    """List what formation has written, newest first, with the words that each came from."""
    store = open_store()
    known = store.facts
    wanted = _session_id(store, session) if session else None
    found = [fact for fact in known.remembered() if wanted in (None, fact.session)][:limit]
    rows = [
        (
            fact.id,
            fact.place,
            one_line(fact.statement, 70),
            f"{fact.session[:8]} #{fact.message + 1}",
            one_line(fact.quote, 50),
        )
        for fact in found
    ]
    show([fact.as_json() for fact in found], rows, ("id", "in", "text", "from", "quote"))


@click.group("inbox", cls=Group, invoke_without_command=True)
@click.pass_context
def inbox(context: click.Context) -> None:
    """Review facts, and other agents' changes, that wait for your word."""
    if context.invoked_subcommand is None:
        context.invoke(list_inbox)


@inbox.command("list")
def list_inbox() -> None:
    """List what is waiting, oldest first."""
    items = open_store().inbox.list()
    rows = [(it.id, it.author, it.destination, it.editable, it.replaces) for it in items]
    show([it.as_json() for it in items], rows, ("id", "by", "for", "text", "replaces"))


@inbox.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--text", help="Accept this wording instead; - reads standard input.")
def accept(ids: tuple[str, ...], text: str | None) -> None:
    """Make the changes that were proposed."""
    if text is not None and len(ids) > 1:
        raise click.UsageError("--text goes with one ID.")
    waiting = open_store().inbox
    for prefix in ids:
        item = waiting.accept(prefix, None if text is None else text_argument(text))
        note(f"Accepted {item.id} into {waiting.file_of(item)}")


@inbox.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def reject(ids: tuple[str, ...]) -> None:
    """Drop what was proposed. A rejected fact is not formed again."""
    waiting = open_store().inbox
    for prefix in ids:
        note(f"Rejected {waiting.reject(prefix).id}")
